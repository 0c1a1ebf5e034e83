/* The capture command: archives a copy of the parts of sysfs that the daemon reads. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cli/ctl/direct.h"
#include "cli/ctl/output.h"
#include "cli/ctl/reply.h"
#include "cli/ctl/sysfs_copy.h"
#include "model/capture.h"
#include "sysfs/discovery.h"
#include "view/json_put.h"

#define TOP "rdma-capture"
#define DEFAULT_FILE TOP ".tar.gz"
#define MANIFEST_VERSION 1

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

	if (!mkdtemp(temp_dir))
		quit(EXIT_FAILED, "cannot make a folder in %s: %s", parent, strerror(errno));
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

static void print_summary(json_object *manifest)
{
	uint64_t devices = number_of(manifest, "devices");
	size_t failures = count_of(manifest, "unreadable");

	output_text("Wrote %s: %" PRIu64 " device%s, %" PRIu64 " files.", text_of(manifest, "file"),
		    devices, plural(devices), number_of(manifest, "files"));
	if (failures)
		output_text("%zu could not be read, which is usual; " CAPTURE_MANIFEST
			    " lists them.",
			    failures);
	if (!flag_of(manifest, "anonymized"))
		output_text("It holds GUIDs, addresses and host names; --anonymize replaces them.");
	output_text("To replay it, unpack it and run: rdma-snmpctl status --sysfs " TOP);
}

int run_capture(const struct options *options)
{
	const char *file = options->arguments[0] ? options->arguments[0] : DEFAULT_FILE;
	bool to_stdout = text_equal(file, "-");
	struct error error;

	if (to_stdout && (options->json || isatty(STDOUT_FILENO)))
		quit(EXIT_BAD_INPUT,
		     "\"capture -\" needs a pipe or a file for its output, and takes no --json");
	json_object *manifest = json_object_new_object();

	if (!capture(options, file, manifest, &error))
		quit(EXIT_FAILED, "%s", error.text);
	put_text(manifest, "file", file);
	if (to_stdout)
		json_object_put(manifest);
	else
		output_report(options, manifest, print_summary);
	return EXIT_FINE;
}
