#include "base/draft.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/manifest.h"
#include "base/remove_tree.h"

#define FOLDER_PREFIX ".hwsamp-draft-"
#define WRITABLE "choose a directory that you can write to and that has room"

static int open_directory(const char *path)
{
	return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* Until it is closed. A file system without locks goes without. */
static int lock_directory(const char *path)
{
	int fd = open_directory(path);

	if (fd >= 0)
		TEMP_FAILURE_RETRY(flock(fd, LOCK_EX));
	return fd;
}

/* The names under @directory that match @pattern. */
static GPtrArray *names_matching(const char *directory, const char *pattern)
{
	g_autoptr(GString) whole = g_string_new("");
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	glob_t found = {};

	for (const char *at = directory; *at; at++)
		g_string_append_printf(whole, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
	g_string_append_printf(whole, "/%s", pattern);
	glob(whole->str, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		g_ptr_array_add(names, g_strdup(found.gl_pathv[i] + strlen(directory) + 1));
	globfree(&found);
	return names;
}

/* A draft is locked for as long as its process lives. */
static void remove_abandoned(const char *home)
{
	g_autoptr(GPtrArray) names = names_matching(home, FOLDER_PREFIX "??????");

	for (size_t i = 0; i < names->len; i++) {
		g_autofree char *path = g_build_filename(home, names->pdata[i], NULL);
		hs_auto_fd int fd = open_directory(path);

		if (fd >= 0 && !flock(fd, LOCK_EX | LOCK_NB))
			hs_remove_tree(path);
	}
}

int hs_draft_open(const char *directory, const char *place, struct hs_draft **out,
		  struct hs_err *err)
{
	hs_auto(hs_draft) struct hs_draft *draft = g_new0(struct hs_draft, 1);
	GPtrArray **lists[] = { &draft->remarks, &draft->outdated, &draft->unverified,
				&draft->links, &draft->backed_up };
	g_autofree char *home = g_build_filename(directory, place, NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
		*lists[i] = g_ptr_array_new_with_free_func(g_free);
	draft->lock = -1;
	draft->made_directory = !g_file_test(home, G_FILE_TEST_EXISTS);
	if (g_mkdir_with_parents(home, 0777) || !(draft->directory = realpath(directory, NULL)))
		return hs_fail_errno(err, WRITABLE, "cannot create the directory %s", home);
	draft->home = g_build_filename(draft->directory, place, NULL);
	g_autofree char *folder = g_build_filename(draft->home, FOLDER_PREFIX "XXXXXX", NULL);
	hs_auto_fd G_GNUC_UNUSED int lock = lock_directory(draft->directory);

	remove_abandoned(draft->home);
	if (!g_mkdtemp(folder))
		return hs_fail_errno(err, WRITABLE, "cannot write in %s", home);
	draft->lock = lock_directory(folder);
	draft->folder = g_steal_pointer(&folder);
	*out = g_steal_pointer(&draft);
	return 0;
}

void hs_draft_free(struct hs_draft *draft)
{
	if (!draft)
		return;
	if (draft->folder)
		hs_remove_tree(draft->folder);
	if (draft->home && draft->made_directory)
		rmdir(draft->home); /* if nothing came of it */
	hs_close_fd(&draft->lock);
	g_ptr_array_unref(draft->remarks);
	g_ptr_array_unref(draft->outdated);
	g_ptr_array_unref(draft->unverified);
	g_ptr_array_unref(draft->links);
	g_ptr_array_unref(draft->backed_up);
	free(draft->directory);
	g_free(draft->folder);
	g_free(draft->home);
	g_free(draft);
}

static void make_parent(const char *path)
{
	g_autofree char *parent = g_path_get_dirname(path);

	g_mkdir_with_parents(parent, 0777); /* a failure shows when the file is made */
}

char *hs_draft_path(const struct hs_draft *draft, const char *name)
{
	char *path = g_build_filename(draft->folder, name, NULL);

	make_parent(path);
	return path;
}

char *hs_draft_final_path(const struct hs_draft *draft, const char *path)
{
	if (!path || !g_str_has_prefix(path, draft->folder))
		return g_strdup(path);
	return g_build_filename(draft->directory, path + strlen(draft->folder), NULL);
}

static int create_file(const char *path, const void *data, size_t size, mode_t mode)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

	if (fd < 0)
		return -1;
	bool failed = hs_write_all(fd, data, size);

	return close(fd) || failed ? -1 : 0;
}

int hs_draft_write(struct hs_draft *draft, const char *name, const void *data, size_t size,
		   mode_t mode, struct hs_err *err)
{
	g_autofree char *path = hs_draft_path(draft, name);

	if (!create_file(path, data, size, mode))
		return 0;
	int ret = hs_fail_errno(err, errno == EFBIG ? "raise 'ulimit -f'" : WRITABLE,
				"cannot write %s/%s", draft->directory, name);

	unlink(path);
	return ret;
}

bool hs_draft_link(struct hs_draft *draft, const char *name, const char *path)
{
	g_autofree char *link = hs_draft_path(draft, name);

	if (linkat(AT_FDCWD, path, AT_FDCWD, link, AT_SYMLINK_FOLLOW))
		return false;
	g_ptr_array_add(draft->links, g_strdup(name));
	return true;
}

void hs_draft_outdate(struct hs_draft *draft, const char *pattern)
{
	g_ptr_array_add(draft->outdated, g_strdup(pattern));
}

void hs_draft_back_up(struct hs_draft *draft, const char *name)
{
	g_ptr_array_add(draft->backed_up, g_strdup(name));
}

void hs_draft_inherit(struct hs_draft *draft, const char *pattern)
{
	g_ptr_array_extend_and_steal(draft->unverified, names_matching(draft->directory, pattern));
}

static bool is_among(GPtrArray *names, const char *name)
{
	return g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL);
}

static GPtrArray *drafted_names(const struct hs_draft *draft)
{
	GPtrArray *names = names_matching(draft->folder, "*");

	for (size_t i = 0; i < names->len;) {
		g_autofree char *path = g_build_filename(draft->folder, names->pdata[i], NULL);
		g_autofree char *inside = g_build_filename(names->pdata[i], "*", NULL);

		if (!g_file_test(path, G_FILE_TEST_IS_DIR)) {
			i++;
			continue;
		}
		g_ptr_array_remove_index(names, i);
		g_ptr_array_extend_and_steal(names, names_matching(draft->folder, inside));
	}
	return names;
}

void hs_draft_discard(struct hs_draft *draft, const char *const *kept)
{
	g_autoptr(GPtrArray) names = drafted_names(draft);

	for (size_t i = 0; i < names->len; i++) {
		g_autofree char *path = hs_draft_path(draft, names->pdata[i]);

		if (!kept || !g_strv_contains(kept, names->pdata[i]))
			unlink(path);
	}
	g_ptr_array_set_size(draft->outdated, 0);
}

static GHashTable *read_manifest(const struct hs_draft *draft)
{
	GHashTable *manifest = hs_manifest_read(draft->directory);

	for (size_t i = 0; i < draft->unverified->len; i++)
		hs_manifest_add(manifest, draft->unverified->pdata[i], NULL);
	return manifest;
}

static int refuse_users_file(const struct hs_draft *draft, const char *name,
			     enum hs_file_origin origin, struct hs_err *err)
{
	if (origin != HS_FILE_EDITED && origin != HS_FILE_FOREIGN)
		return 0;
	return hs_fail(err, EEXIST, "rename or remove it, or choose another directory",
		       "%s/%s would be replaced, but %s", draft->directory, name,
		       origin == HS_FILE_EDITED ? "it has been edited since hwsamp wrote it"
						: "hwsamp did not write it");
}

int hs_draft_check(const struct hs_draft *draft, const char *pattern, struct hs_err *err)
{
	g_autoptr(GPtrArray) names = names_matching(draft->directory, pattern);
	g_autoptr(GHashTable) manifest = read_manifest(draft);
	int ret = 0;

	for (size_t i = 0; !ret && i < names->len; i++)
		ret = refuse_users_file(
			draft, names->pdata[i],
			hs_manifest_origin(manifest, draft->directory, names->pdata[i]), err);
	return ret;
}

/* A commit is planned in full before anything moves. */
struct plan {
	struct hs_draft *draft;
	GHashTable *before, *after; /* manifests */
	GPtrArray *moves; /* pairs of paths, from and to; to NULL removes */
};

static char *final_path(const struct plan *plan, const char *name)
{
	return g_build_filename(plan->draft->directory, name, NULL);
}

static enum hs_file_origin origin_of(const struct plan *plan, const char *name)
{
	return hs_manifest_origin(plan->before, plan->draft->directory, name);
}

static void plan_move(struct plan *plan, char *from, char *to)
{
	g_ptr_array_add(plan->moves, from);
	g_ptr_array_add(plan->moves, to);
}

static void plan_setting_aside(struct plan *plan, const char *name)
{
	g_autofree char *aside = g_strconcat(name, ".old", NULL);

	for (u32 number = 2; origin_of(plan, aside) != HS_FILE_ABSENT; number++) {
		g_free(aside);
		aside = g_strdup_printf("%s.old%u", name, number);
	}
	plan_move(plan, final_path(plan, name), final_path(plan, aside));
	g_ptr_array_add(
		plan->draft->remarks,
		g_strdup_printf("%s is kept as %s, in case it holds work of yours", name, aside));
}

static void plan_backup(struct plan *plan, const char *name)
{
	g_autofree char *old = g_strconcat(name, ".old", NULL), *path = final_path(plan, name);
	g_autofree char *checksum = hs_manifest_checksum(path);

	if (origin_of(plan, old) > HS_FILE_OURS)
		return;
	hs_manifest_forget(plan->after, old);
	hs_manifest_add(plan->after, old, checksum);
	plan_move(plan, g_steal_pointer(&path), final_path(plan, old));
}

/* Makes way for a new file of that name, or for none. */
static int plan_vacating(struct plan *plan, const char *name, enum hs_file_origin origin,
			 struct hs_err *err)
{
	hs_manifest_forget(plan->after, name);
	if (origin == HS_FILE_UNVERIFIED)
		plan_setting_aside(plan, name);
	else if (origin == HS_FILE_OURS && is_among(plan->draft->backed_up, name))
		plan_backup(plan, name);
	return refuse_users_file(plan->draft, name, origin, err);
}

static int plan_file(struct plan *plan, const char *name, struct hs_err *err)
{
	g_autofree char *from = hs_draft_path(plan->draft, name), *to = final_path(plan, name);
	enum hs_file_origin origin = origin_of(plan, name);
	bool is_link = is_among(plan->draft->links, name);
	g_autofree char *checksum =
		is_link ? g_strdup(HS_MANIFEST_LINK) : hs_manifest_checksum(from);
	g_autofree char *present = origin > HS_FILE_OURS ? hs_manifest_checksum(to) : NULL;
	hs_auto_fd int fd = open(from, O_RDONLY | O_CLOEXEC);

	/* The new file must be on the disk before the old one goes. */
	if (!checksum || (origin != HS_FILE_ABSENT && !is_link && fsync(fd)))
		return hs_fail_errno(err, WRITABLE, "cannot write %s", to);
	bool is_same = !g_strcmp0(checksum, present);

	if (hs_is_same_file(from, to) || (is_same && origin == HS_FILE_FOREIGN))
		return 0;
	if (origin == HS_FILE_EDITED && hs_manifest_has(plan->before, name, checksum)) {
		g_ptr_array_add(plan->draft->remarks,
				g_strdup_printf("%s stays as you edited it", name));
		return 0;
	}
	int ret = plan_vacating(plan, name, is_same ? HS_FILE_OURS : origin, err);

	hs_manifest_add(plan->after, name, checksum);
	plan_move(plan, g_steal_pointer(&from), g_steal_pointer(&to));
	return ret;
}

static int plan_removals(struct plan *plan, const char *pattern, GPtrArray *drafted,
			 struct hs_err *err)
{
	g_autoptr(GPtrArray) names = hs_manifest_names(plan->before, pattern);
	int ret = 0;

	for (size_t i = 0; !ret && i < names->len; i++) {
		const char *name = names->pdata[i];

		if (is_among(drafted, name))
			continue;
		enum hs_file_origin origin = origin_of(plan, name);

		g_ptr_array_add(drafted, g_strdup(name));
		ret = plan_vacating(plan, name, origin, err);
		if (origin == HS_FILE_OURS)
			plan_move(plan, final_path(plan, name), NULL);
	}
	return ret;
}

static int write_manifest(const struct plan *plan, GHashTable *manifest, struct hs_err *err)
{
	g_autoptr(GString) text = hs_manifest_text(manifest);

	return hs_file_write(plan->draft->directory, HS_MANIFEST_NAME, text->str, text->len, err);
}

static void add_line(void *line, G_GNUC_UNUSED void *value, void *manifest)
{
	g_hash_table_add(manifest, g_strdup(line));
}

/* While files move, the manifest lists old and new alike, so a crash makes none the user's. */
static int carry_out(struct plan *plan, struct hs_err *err)
{
	struct hs_err harmless;

	g_hash_table_foreach(plan->after, add_line, plan->before);
	int ret = write_manifest(plan, plan->before, err);

	for (size_t i = 0; !ret && i < plan->moves->len; i += 2) {
		const char *from = plan->moves->pdata[i], *to = plan->moves->pdata[i + 1];

		if (to)
			make_parent(to);
		if (to ? rename(from, to) : unlink(from))
			ret = hs_fail_errno(err, WRITABLE, "cannot replace %s", to ?: from);
	}
	if (!ret && g_hash_table_size(plan->before) != g_hash_table_size(plan->after))
		write_manifest(plan, plan->after, &harmless);
	return ret;
}

int hs_draft_commit(struct hs_draft *draft, struct hs_err *err)
{
	hs_auto_fd G_GNUC_UNUSED int lock = lock_directory(draft->directory);
	g_autoptr(GHashTable) before = read_manifest(draft), after = read_manifest(draft);
	g_autoptr(GPtrArray) moves = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) names = drafted_names(draft);
	struct plan plan = { draft, before, after, moves };
	sigset_t all, usual;
	int ret = 0;

	for (size_t i = 0; !ret && i < names->len; i++)
		ret = plan_file(&plan, names->pdata[i], err);
	for (size_t i = 0; !ret && i < draft->outdated->len; i++)
		ret = plan_removals(&plan, draft->outdated->pdata[i], names, err);
	if (ret)
		return ret;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &usual);
	ret = moves->len ? carry_out(&plan, err) : 0;
	pthread_sigmask(SIG_SETMASK, &usual, NULL);
	hs_draft_discard(draft, NULL);
	g_ptr_array_set_size(draft->unverified, 0);
	return ret;
}
