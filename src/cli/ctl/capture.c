/* The capture command: chooses the parts of sysfs that the daemon reads, and archives a copy. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"
#include "cli/ctl/capture_card.h"
#include "cli/ctl/capture_netdevs.h"
#include "cli/ctl/direct.h"
#include "cli/ctl/output.h"
#include "cli/ctl/reply.h"
#include "cli/ctl/sysfs_copy.h"
#include "model/capture.h"
#include "sysfs/discovery.h"
#include "view/snapshot_json.h"

#define TOP "rdma-capture"
#define DEFAULT_FILE TOP ".tar.gz"
#define MANIFEST_VERSION 1

/* How much of a GID or partition key table is copied. It can have 1,000 entries, most empty. */
#define TABLE_ENTRIES 4
#define DEPTH_LIMIT 6

/*
 * Of a PCI function only these are taken: its other files map the card's memory, or hold serial
 * numbers.
 */
static const char *const function_files[] = {
	"vendor",
	"device",
	"subsystem_vendor",
	"subsystem_device",
	"revision",
	"numa_node",
	"current_link_speed",
	"current_link_width",
	"max_link_speed",
	"max_link_width",
	"sfnum",
	"uevent",
	"driver",
	"physfn",
};
/* Some reads in mlx4's iov are commands to the subnet manager. */
static const char *const skipped[] = { "device", "subsystem", "power", "iov" };

static bool is_among(const char *name, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (text_equal(name, names[i]))
			return true;
	return false;
}

static bool is_wanted(const struct sysfs_copy *copy, const char *folder, const char *name)
{
	static const char *const tables[] = { "gids", "pkeys", "ndevs", "types" };
	static const char *const counters[] = { "counters", "counters_ext", "hw_counters" };
	const char *parent = basename(folder);
	uint64_t entry;

	if (is_among(parent, tables, COUNT_OF(tables)))
		return parse_decimal(name, &entry) && entry < TABLE_ENTRIES;
	if (is_among(parent, counters, COUNT_OF(counters)))
		return text_equal(name, "lifespan") ||
		       filter_passes(&copy->options->settings->counters, name);
	return !is_among(name, skipped, COUNT_OF(skipped));
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by DEPTH_LIMIT */
static void copy_folder(struct sysfs_copy *copy, const char *folder, unsigned depth)
{
	json_object *listing = copy_list(copy, folder), *row;

	FOR_EACH_ROW (row, listing, "names") {
		const char *name = json_object_get_string(row);

		if (is_wanted(copy, folder, name) && copy_entry(copy, folder, name) &&
		    depth < DEPTH_LIMIT) {
			char *below = xasprintf("%s/%s", folder, name);

			copy_folder(copy, below, depth + 1);
			free(below);
		}
	}
	json_object_put(listing);
}

static void copy_files(struct sysfs_copy *copy, const char *base, const char *path,
		       const char *const *names, size_t count)
{
	char *folder = copy_follow(copy, base, path);

	for (size_t i = 0; folder && i < count; i++)
		copy_entry(copy, folder, names[i]);
	free(folder);
}

static bool copy_device(struct sysfs_copy *copy, const char *class, const char *name)
{
	char *folder = copy_follow(copy, class, name);

	if (!folder)
		return false;
	copy->hangs = 0;
	/* A sub-function's PCI function is the folder above it. */
	char *function = copy_follow(copy, folder, "device");

	if (function && strstr(basename(function), ".sf."))
		copy_files(copy, function, "..", function_files, COUNT_OF(function_files));
	free(function);
	copy_files(copy, folder, "device", function_files, COUNT_OF(function_files));
	capture_function_netdevs(copy, folder);
	copy_folder(copy, folder, 0);
	copy->hangs = 0;
	free(folder);
	return true;
}

static void add_line(struct sysfs_copy *copy, const char *path, const char *text)
{
	char *line = xasprintf("%s\n", text);

	copy_add_file(copy, path, line);
	free(line);
}

/* An in-tree driver's version comes from uname(), so the capture has to store it as a file. */
static void add_driver_version(struct sysfs_copy *copy, json_object *device)
{
	const char *driver = text_of(device, "driver");
	char path[PATH_MAX];

	TEXT_FORMAT(path, "module/%.*s/version", (int)strcspn(driver, "./"), driver);
	if (*driver && member_of(device, "driver_version"))
		add_line(copy, path, text_of(device, "driver_version"));
}

/* `status` is a report on the same tree, or NULL. Returns the number of devices. */
static size_t capture_tree(struct sysfs_copy *copy, json_object *status)
{
	char *class = copy_follow(copy, "", CLASS_FOLDER);
	json_object *listing = class ? copy_list(copy, class) : NULL, *row;
	size_t devices = 0;

	FOR_EACH_ROW (row, listing, "names") {
		const char *name = json_object_get_string(row);

		if (filter_passes(&copy->options->settings->devices, name))
			devices += copy_device(copy, class, name);
	}
	FOR_EACH_ROW (row, status, "devices") {
		add_driver_version(copy, row);
		capture_card(copy, row);
	}
	FOR_EACH_ROW (row, status, "ports")
		capture_port_netdevs(copy, row, device_of(status, row));
	json_object_put(listing);
	free(class);
	return devices;
}

static bool copy_with_manifest(const struct options *options, int folder, json_object *manifest,
			       struct error *error)
{
	json_object *status = direct_status(options, error);
	struct anonymizer anonymizer;
	struct sysfs_copy copy;
	struct utsname system;

	direct_stop();
	put_number(manifest, "version", MANIFEST_VERSION);
	put_text(manifest, "program", "rdma-snmpctl " PACKAGE_VERSION);
	put_text(manifest, "kernel",
		 discovery_is_live(options->settings->sysfs) && !uname(&system) ? system.release
										: "");
	put_flag(manifest, "anonymized", options->anonymize);
	copy_init(&copy, options, folder, put_list(manifest, "unreadable"));
	anonymizer_init(&anonymizer);
	copy.anonymizer = options->anonymize ? &anonymizer : NULL;
	size_t devices = capture_tree(&copy, status);

	worker_abandon(&copy.worker);
	put_number(manifest, "devices", devices);
	put_number(manifest, "files", copy.files);
	/* The paths in the manifest are already anonymized. */
	copy.anonymizer = NULL;
	copy_add_file(&copy, CAPTURE_MANIFEST,
		      json_object_to_json_string_ext(
			      manifest, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_NOSLASHESCAPE));
	anonymizer_clear(&anonymizer);
	json_object_put(status);
	if (copy.write_error)
		return fail(error, "cannot write the copy: %s; TMPDIR chooses where it is made",
			    strerror(copy.write_error));
	return devices || fail(error, "there is no RDMA device in %s/" CLASS_FOLDER " to capture",
			       options->settings->sysfs);
}

/* The archive names no owner, and anyone may read its files. */
static bool run_tar(char *temp_dir, int out, struct error *error)
{
	char *argv[] = {
		"tar",		"-C",	temp_dir, "--owner=0", "--group=0", "--numeric-owner",
		"--mode=go+rX", "-czf", "-",	  TOP,	       NULL
	};
	posix_spawn_file_actions_t actions;
	int status;
	pid_t pid;

	unsetenv("TAR_OPTIONS");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
	int problem = posix_spawnp(&pid, argv[0], &actions, NULL, argv, environ);

	posix_spawn_file_actions_destroy(&actions);
	if (problem)
		return fail(error, "cannot run tar: %s", strerror(problem));
	return (waitpid(pid, &status, 0) == pid && !status) ||
	       fail(error, "tar could not write the archive");
}

static bool write_archive(char *temp_dir, const char *file, struct error *error)
{
	if (text_equal(file, "-"))
		return run_tar(temp_dir, STDOUT_FILENO, error);
	int out = open(file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	if (out < 0)
		return fail(error, "cannot create %s: %s", file, strerror(errno));
	bool done = run_tar(temp_dir, out, error);

	if (close(out) && done)
		done = fail(error, "cannot write %s: %s", file, strerror(errno));
	if (!done)
		unlink(file);
	return done;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	remove(path);
	return 0;
}

static bool capture(const struct options *options, const char *file, json_object *manifest,
		    struct error *error)
{
	const char *chosen = getenv("TMPDIR"), *parent = chosen && *chosen ? chosen : "/tmp";
	char *temp_dir = xasprintf("%s/" TOP "-XXXXXX", parent);

	if (!mkdtemp(temp_dir)) {
		fail(error, "cannot make a folder in %s: %s", parent, strerror(errno));
		free(temp_dir);
		return false;
	}
	char *top = xasprintf("%s/" TOP, temp_dir);
	int folder = mkdir(top, 0755) ? -1 : open(top, O_PATH | O_DIRECTORY | O_CLOEXEC);
	bool done = folder < 0 ? fail(error, "cannot make %s: %s", top, strerror(errno))
			       : copy_with_manifest(options, folder, manifest, error) &&
					 write_archive(temp_dir, file, error);

	if (folder >= 0)
		close(folder);
	nftw(temp_dir, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	free(top);
	free(temp_dir);
	return done;
}

static void print_summary(const struct options *options, const char *file, json_object *manifest)
{
	uint64_t devices = number_of(manifest, "devices");
	size_t failures = count_of(manifest, "unreadable");

	output_text("Wrote %s: %" PRIu64 " device%s, %" PRIu64 " files.", file, devices,
		    plural(devices), number_of(manifest, "files"));
	if (failures)
		output_text("%zu could not be read, which is usual; " CAPTURE_MANIFEST
			    " lists them.",
			    failures);
	if (!options->anonymize)
		output_text("It holds GUIDs, addresses and host names; --anonymize replaces them.");
	output_text("To replay it, unpack it and run: rdma-snmpctl status --sysfs " TOP);
}

int run_capture(const struct options *options)
{
	const char *file = options->arguments[0] ? options->arguments[0] : DEFAULT_FILE;
	bool to_stdout = text_equal(file, "-");
	struct error error;

	if (to_stdout && (options->json || isatty(STDOUT_FILENO))) {
		print_error(
			"\"capture -\" needs a pipe or a file for its output, and takes no --json");
		return EXIT_BAD_INPUT;
	}
	json_object *manifest = json_object_new_object();
	bool done = capture(options, file, manifest, &error);

	put_text(manifest, "file", file);
	if (done && options->json)
		output_json(manifest, false);
	else if (done && !to_stdout)
		print_summary(options, file, manifest);
	json_object_put(manifest);
	return done ? EXIT_FINE : print_error("%s", error.text);
}
