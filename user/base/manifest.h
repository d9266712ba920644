/*
 * The list of the files that hwsamp wrote in a directory which is also the user's, with a checksum
 * of each. Names are relative to the directory.
 */
#pragma once

#include "base/error.h"

#define HS_MANIFEST_NAME ".hwsamp-manifest"

enum hs_file_origin {
	HS_FILE_ABSENT,
	HS_FILE_OURS, /* and as it was written */
	HS_FILE_EDITED,
	HS_FILE_FOREIGN,
	HS_FILE_UNVERIFIED, /* written before there were manifests, and perhaps edited since */
};

/* A set of lines "CHECKSUM NAME". A name has two while its file is being replaced. */
GHashTable *hs_manifest_read(const char *directory);
GString *hs_manifest_text(GHashTable *manifest);

/* For g_free(); NULL unless @path is a regular file that can be read. */
char *hs_manifest_checksum(const char *path);
/* A NULL @checksum stands for an unverified file. */
void hs_manifest_add(GHashTable *manifest, const char *name, const char *checksum);
bool hs_manifest_has(GHashTable *manifest, const char *name, const char *checksum);
void hs_manifest_forget(GHashTable *manifest, const char *name);
/* The listed names that match the shell @pattern. */
GPtrArray *hs_manifest_names(GHashTable *manifest, const char *pattern);

enum hs_file_origin hs_manifest_origin(GHashTable *manifest, const char *directory,
				       const char *name);

/* For a second name of the user's file, whose contents are the user's to change. */
#define HS_MANIFEST_LINK "link"
