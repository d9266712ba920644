/*
 * The kernel reports a library by the target of its links, liblzma.so.5.4.1. The loader opened it
 * by the name in a DT_NEEDED entry, which the linker copies from the library's DT_SONAME.
 */
#include "regions/counted/image_names.h"

#include <fcntl.h>
#include <gelf.h>

#include "base/file.h"

static void add_dynamic_names(const char *path, s64 tag, GPtrArray *names)
{
	hs_auto_fd int fd =
		g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	Elf *elf = fd >= 0 && elf_version(EV_CURRENT) ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
	GElf_Shdr header;
	GElf_Dyn entry;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNAMIC)
			continue;
		for (int i = 0; gelf_getdyn(elf_getdata(section, NULL), i, &entry); i++) {
			const char *name = entry.d_tag == tag ? elf_strptr(elf, header.sh_link,
									   entry.d_un.d_val)
							      : NULL;

			if (name)
				g_ptr_array_add(names, g_path_get_basename(name));
		}
	}
	elf_end(elf);
}

static bool leads_to(const char *name, const char *path)
{
	g_autofree char *directory = g_path_get_dirname(path);
	g_autofree char *link = g_build_filename(directory, name, NULL);

	return hs_is_same_file(link, path);
}

static const char *loaded_name(struct hs_regions *regions, const char *path, GPtrArray *needed)
{
	g_autoptr(GPtrArray) own = g_ptr_array_new_with_free_func(g_free);

	add_dynamic_names(path, DT_SONAME, own);
	const char *soname = own->len ? own->pdata[0] : "";

	for (size_t i = 0; i < needed->len; i++)
		if (!strcmp(needed->pdata[i], soname) || leads_to(needed->pdata[i], path))
			return hs_regions_text(regions, needed->pdata[i]);
	/* Needed by a library that has no markers, or opened with dlopen(). */
	return leads_to(soname, path) ? hs_regions_text(regions, soname) : NULL;
}

void hs_regions_name_libraries(struct hs_regions *regions)
{
	g_autoptr(GPtrArray) needed = g_ptr_array_new_with_free_func(g_free);

	for (size_t i = 0; i < regions->images->len; i++)
		add_dynamic_names(hs_region_image_at(regions, i)->path, DT_NEEDED, needed);
	hs_for_each(struct hs_region_image, image, regions->images)
		if (!image->main && !image->loaded_name)
			image->loaded_name = loaded_name(regions, image->path, needed);
}
