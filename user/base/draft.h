/*
 * New files for a directory that is also the user's. They gather in a private folder, and enter
 * the directory together or not at all. Only what the manifest shows to be hwsamp's own, and
 * unedited, is ever replaced or removed. Names are relative to the directory, and may have folders.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* As a recording is: for whatever holds a command line, an environment or input. */
#define HS_PRIVATE 0600
#define HS_PUBLIC 0666

struct hs_draft {
	char *directory; /* absolute */
	GPtrArray *remarks; /* of text: what commits did about files that may be the user's */
	/* The rest is private. */
	char *folder, *home;
	int lock;
	bool made_directory;
	GPtrArray *outdated, *unverified, *links, *backed_up;
};

/* @place is "" or the one folder that all names begin with, which may be on another disk. */
int hs_draft_open(const char *directory, const char *place, struct hs_draft **out,
		  struct hs_err *err);
/* Discards what was not committed. */
void hs_draft_free(struct hs_draft *draft);
HS_DEFINE_AUTO(hs_draft, hs_draft_free)

/* Fails now, as a commit would later, if a file that matches the shell @pattern is the user's. */
int hs_draft_check(const struct hs_draft *draft, const char *pattern, struct hs_err *err);

/* Where to create @name, for g_free(). Whatever is there at a commit enters the directory. */
char *hs_draft_path(const struct hs_draft *draft, const char *name);
/* Where @path will be after a commit, if it is in the draft; else a copy. NULL stays. */
char *hs_draft_final_path(const struct hs_draft *draft, const char *path);
int hs_draft_write(struct hs_draft *draft, const char *name, const void *data, size_t size,
		   mode_t mode, struct hs_err *err);
/* Gives the user's file at @path a second name. False where the file system cannot. */
bool hs_draft_link(struct hs_draft *draft, const char *name, const char *path);

/* The next commit removes hwsamp's files that match @pattern and are not in the draft. */
void hs_draft_outdate(struct hs_draft *draft, const char *pattern);
/* The file that @name replaces becomes NAME.old. */
void hs_draft_back_up(struct hs_draft *draft, const char *name);
/* Files that match were written without a manifest. When replaced, they get another name. */
void hs_draft_inherit(struct hs_draft *draft, const char *pattern);
/* Empties the draft of files, but for @kept (NULL-terminated), and forgets what was outdated. */
void hs_draft_discard(struct hs_draft *draft, const char *const *kept);

/* An edited file stays if the draft has nothing new for it. The draft is then empty again. */
int hs_draft_commit(struct hs_draft *draft, struct hs_err *err);
