/*
 * faultfs TREE MOUNT-POINT JOURNAL: a read-only view of a fixture that behaves as sysfs does, and
 * that fails, crawls or hangs on command. Each access is a line "MS OPERATION PATH" in the journal.
 *
 * Commands come on stdin, one a line, and each is answered with "ok":
 *
 *	OPERATION MS ERRNO GLOB		wait so long (-1: until "heal"), then fail unless ERRNO is 0
 *	heal				drop every rule, and end every wait
 *
 * The end of stdin unmounts the view, so it cannot outlive its test.
 */
#define FUSE_USE_VERSION 312

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <fuse.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/thread.h"

#define MOST_THREADS 256
#define SYSFS_FILE_SIZE 4096
/* Without any cache, every step of every path would be a round trip. */
#define CACHE_SECONDS 0.5

struct rule {
	char operation[16], glob[256];
	int wait_ms, error;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t healed;
static struct rule *rules;
static size_t rule_count;
static unsigned healings;
static int tree, journal;

/* Notes the access, and applies the newest rule that matches. Returns 0 or a negative errno. */
static int suffer(const char *operation, const char *path)
{
	struct rule rule = { 0 };
	msec_t now = clock_now();

	pthread_mutex_lock(&lock);
	dprintf(journal, "%lld %s %s\n", (long long)now, operation, path);
	for (size_t i = 0; i < rule_count; i++)
		if (text_equal(rules[i].operation, operation) && !fnmatch(rules[i].glob, path, 0))
			rule = rules[i];
	msec_t until = now + (rule.wait_ms < 0 ? HOURS : rule.wait_ms);

	for (unsigned before = healings;
	     rule.wait_ms && healings == before && condition_wait(&healed, &lock, until);)
		;
	pthread_mutex_unlock(&lock);
	return -rule.error;
}

static const char *in_tree(const char *path)
{
	return path[1] ? path + 1 : ".";
}

/* Tests change a value by replacing its file, so only the folder tells one device from the next. */
static uint64_t folder_inode(const char *path)
{
	char folder[PATH_MAX];
	struct stat status;

	TEXT_FORMAT(folder, ".%.*s", (int)(strrchr(path, '/') - path), path);
	return fstatat(tree, folder, &status, 0) ? 0 : status.st_ino;
}

static int view_getattr(const char *path, struct stat *status, struct fuse_file_info *file)
{
	int error = suffer("stat", path);

	(void)file;
	if (error || fstatat(tree, in_tree(path), status, AT_SYMLINK_NOFOLLOW))
		return error ? error : -errno;
	/* In sysfs neither the times nor the size tell of a change. */
	status->st_ctim = status->st_mtim = (struct timespec){ 0 };
	if (S_ISREG(status->st_mode))
		status->st_size = SYSFS_FILE_SIZE;
	return 0;
}

static int view_readlink(const char *path, char *target, size_t size)
{
	ssize_t length = readlinkat(tree, in_tree(path), target, size - 1);

	if (length < 0)
		return -errno;
	target[length] = '\0';
	return suffer("readlink", path);
}

static int view_open(const char *path, struct fuse_file_info *file)
{
	file->fh = folder_inode(path);
	return suffer("open", path);
}

static int view_read(const char *path, char *content, size_t size, off_t offset,
		     struct fuse_file_info *file)
{
	int error = path ? suffer("read", path) : -ENODEV;

	if (error)
		return error;
	int fd = folder_inode(path) == file->fh ? openat(tree, in_tree(path), O_RDONLY) : -1;

	if (fd < 0)
		return -ENODEV;
	ssize_t length = pread(fd, content, size, offset);
	int result = length < 0 ? -errno : (int)length;

	close(fd);
	return result;
}

static int view_readdir(const char *path, void *names, fuse_fill_dir_t add, off_t offset,
			struct fuse_file_info *file, enum fuse_readdir_flags flags)
{
	struct dirent **entries;
	int error = suffer("list", path);

	(void)offset, (void)file, (void)flags;
	if (error)
		return error;
	int count = scandirat(tree, in_tree(path), &entries, NULL, NULL);

	if (count < 0)
		return -errno;
	for (int i = 0; i < count; i++) {
		add(names, entries[i]->d_name, &(struct stat){ .st_ino = entries[i]->d_ino }, 0, 0);
		free(entries[i]);
	}
	free(entries);
	return 0;
}

static void *view_init(struct fuse_conn_info *connection, struct fuse_config *config)
{
	(void)connection;
	config->use_ino = config->direct_io = 1;
	config->entry_timeout = config->attr_timeout = CACHE_SECONDS;
	return NULL;
}

static void *serve(void *view)
{
	struct fuse_loop_config *config = fuse_loop_cfg_create();

	/* Each hanging read takes one, and the default is ten. */
	fuse_loop_cfg_set_max_threads(config, MOST_THREADS);
	fuse_loop_mt(view, config);
	return NULL;
}

static bool obey(const char *command)
{
	struct rule rule;
	bool known = true;

	pthread_mutex_lock(&lock);
	if (text_equal(command, "heal\n")) {
		free(rules);
		rules = NULL;
		rule_count = 0;
		healings++;
		pthread_cond_broadcast(&healed);
		/* NOLINTNEXTLINE(cert-err34-c): the numbers are the tests' own */
	} else if (sscanf(command, "%15s %d %d %255[^\n]", rule.operation, &rule.wait_ms,
			  &rule.error, rule.glob) == 4) {
		*ARRAY_APPEND(rules, rule_count) = rule;
	} else {
		known = false;
	}
	pthread_mutex_unlock(&lock);
	return known;
}

int main(int argc, char **argv)
{
	static const struct fuse_operations operations = {
		.init = view_init,
		.getattr = view_getattr,
		.readlink = view_readlink,
		.open = view_open,
		.read = view_read,
		.readdir = view_readdir,
	};
	/* With auto_unmount not even kill -9 leaves a mount behind. */
	struct fuse_args options = FUSE_ARGS_INIT(2, ((char *[]){ argv[0], "-oro,auto_unmount" }));
	char command[512];

	if (argc != 4) {
		fputs("usage: faultfs TREE MOUNT-POINT JOURNAL\n", stderr);
		return 2;
	}
	tree = open(argv[1], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	journal = open(argv[3], O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
	if (tree < 0 || journal < 0) {
		perror("faultfs");
		return 2;
	}
	condition_init(&healed);
	struct fuse *view = fuse_new(&options, &operations, sizeof(operations), NULL);

	if (!view || fuse_mount(view, argv[2]))
		return 1;
	if (!thread_start(NULL, "view", serve, view)) {
		dprintf(STDOUT_FILENO, "ok\n");
		while (fgets(command, sizeof(command), stdin))
			dprintf(STDOUT_FILENO, obey(command) ? "ok\n" : "unknown command\n");
	}
	/* The kernel fails whatever still hangs, and fusermount3 takes the mount away. */
	_exit(0);
}
