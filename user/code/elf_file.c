#include "code/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <zlib.h>

static struct hs_elf_file *adopt(Elf *elf, int fd)
{
	struct hs_elf_file *file = g_new0(struct hs_elf_file, 1);
	const void *id;

	file->elf = elf;
	file->fd = fd;
	if (elf_kind(elf) != ELF_K_ELF) {
		hs_elf_file_close(file);
		return NULL;
	}
	ssize_t id_size = dwelf_elf_gnu_build_id(elf, &id);

	if (id_size > 0)
		file->build_id = hs_build_id_from(id, id_size);
	return file;
}

struct hs_elf_file *hs_elf_file_open(const char *path)
{
	struct stat status;

	/* The target chooses the path: opening a device or a pipe could do harm, or hang. */
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return NULL;
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	elf_version(EV_CURRENT);
	return fd < 0 ? NULL : adopt(elf_begin(fd, ELF_C_READ, NULL), fd);
}

struct hs_elf_file *hs_elf_file_open_memory(const void *image, size_t size)
{
	elf_version(EV_CURRENT);
	return adopt(elf_memory((char *)image, size), -1);
}

struct hs_elf_file *hs_elf_file_open_vdso(void)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	/* Its section headers come last. */
	return header ? hs_elf_file_open_memory(
				header, header->e_shoff + header->e_shnum * header->e_shentsize)
		      : NULL;
}

void hs_elf_file_close(struct hs_elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	hs_close_fd(&file->fd);
	g_free(file->owned_image);
	g_free(file);
}

/* Sizes are not compared: perf may pad an id with zeros. */
bool hs_elf_file_is_build(const struct hs_elf_file *file, const struct hs_build_id *id)
{
	return !memcmp(file->build_id.bytes, id->bytes, HS_BUILD_ID_MAX);
}

bool hs_elf_file_has_code(const struct hs_elf_file *file)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
			return header.sh_type != SHT_NOBITS;
	return true; /* a program needs no section headers */
}

bool hs_elf_file_has_dwarf(const struct hs_elf_file *file)
{
	return hs_elf_debug_section(file, "info");
}

bool hs_elf_file_is_unstripped(const struct hs_elf_file *file)
{
	return hs_elf_section_named(file, ".symtab");
}

static u32 crc_of(const struct hs_elf_file *file)
{
	size_t size = 0;
	const char *bytes = elf_rawfile(file->elf, &size);

	return crc32_z(0, (const u8 *)bytes, size);
}

/* Takes @path. */
static struct hs_elf_file *open_debug_of(const struct hs_elf_file *file, char *path, u32 link_crc)
{
	hs_auto(hs_elf_file) struct hs_elf_file *debug = hs_elf_file_open(path);

	g_free(path);
	if (debug && (file->build_id.size ? hs_build_id_equal(&debug->build_id, &file->build_id)
					  : crc_of(debug) == link_crc))
		return g_steal_pointer(&debug);
	return NULL;
}

struct hs_elf_file *hs_elf_file_find_debug(const struct hs_elf_file *file, const char *name,
					   const char *root)
{
	static const char *const places[][2] = { { "", "" },
						 { "", "/.debug" },
						 { "/usr/lib/debug", "" } };
	struct hs_build_id_text id = hs_build_id_text(&file->build_id);
	g_autofree char *directory = g_path_get_dirname(name);
	struct hs_elf_file *debug = NULL;
	GElf_Word crc = 0;
	const char *link = dwelf_elf_gnu_debuglink(file->elf, &crc);

	if (file->build_id.size)
		debug = open_debug_of(file,
				      g_strdup_printf("%s/usr/lib/debug/.build-id/%.2s/%s.debug",
						      root, id.hex, id.hex + 2),
				      crc);
	if (debug)
		debug->is_packaged = true;
	for (size_t i = 0; !debug && link && i < G_N_ELEMENTS(places); i++)
		debug = open_debug_of(
			file,
			g_strconcat(root, places[i][0], directory, places[i][1], "/", link, NULL),
			crc);
	return debug;
}

bool hs_elf_segment_at_offset(const struct hs_elf_file *file, u64 offset, GElf_Phdr *segment)
{
	for (int i = 0; gelf_getphdr(file->elf, i, segment); i++)
		if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz)
			return true;
	return false;
}

bool hs_elf_segment_at_address(const struct hs_elf_file *file, u64 address, GElf_Phdr *segment)
{
	for (int i = 0; gelf_getphdr(file->elf, i, segment); i++)
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
			return true;
	return false;
}

Elf_Scn *hs_elf_section_named(const struct hs_elf_file *file, const char *name)
{
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
		    !g_strcmp0(elf_strptr(file->elf, names, header.sh_name), name))
			return section;
	return NULL;
}

Elf_Scn *hs_elf_debug_section(const struct hs_elf_file *file, const char *name)
{
	g_autofree char *plain = g_strconcat(".debug_", name, NULL);
	g_autofree char *compressed = g_strconcat(".zdebug_", name, NULL);

	return hs_elf_section_named(file, plain) ?: hs_elf_section_named(file, compressed);
}

u8 *hs_elf_file_read(const struct hs_elf_file *file, u64 offset, size_t size)
{
	if (file->fd < 0) {
		size_t total = 0;
		const char *image = elf_rawfile(file->elf, &total);

		return offset <= total && size <= total - offset ? g_memdup2(image + offset, size)
								 : NULL;
	}
	g_autofree u8 *bytes = g_malloc(size);

	return pread(file->fd, bytes, size, offset) == (ssize_t)size ? g_steal_pointer(&bytes)
								     : NULL;
}
