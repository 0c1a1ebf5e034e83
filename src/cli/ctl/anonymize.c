#include "cli/ctl/anonymize.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/ctl/reply.h"

#define MAC_DIGITS 12
#define GUID_DIGITS 16
#define DEFAULT_PREFIX "fe80000000000000"
#define UUID_SHAPE "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"
#define HOST_REPLACEMENT "anon"

void anonymizer_init(struct anonymizer *anonymizer)
{
	*anonymizer = (struct anonymizer){ .replacements = json_object_new_object() };
	gethostname(anonymizer->host_name, sizeof(anonymizer->host_name) - 1);
}

void anonymizer_clear(struct anonymizer *anonymizer)
{
	json_object_put(anonymizer->replacements);
}

/* Replaces up to 16 digits in place. Zero and the default GID prefix identify nobody, and stay. */
static void replace_digits(struct anonymizer *anonymizer, char **digits, size_t count)
{
	char old[GUID_DIGITS + 1] = "", new[2 * GUID_DIGITS];

	for (size_t i = 0; i < count; i++)
		old[i] = (char)tolower((unsigned char)*digits[i]);
	if (!old[strspn(old, "0")] || text_equal(old, DEFAULT_PREFIX))
		return;
	uint64_t number = number_of(anonymizer->replacements, old);

	if (!number) {
		number = (uint64_t)json_object_object_length(anonymizer->replacements) + 1;
		json_object_object_add(anonymizer->replacements, old, json_new_u64(number));
	}
	/* 02 marks a locally administered address, which is no vendor's. */
	TEXT_FORMAT(new, "02aa%0*jx", (int)MAX(count, MAC_DIGITS) - 4, (uintmax_t)number);
	for (size_t i = 0; i < count; i++)
		*digits[i] = new[strlen(new) - count + i];
}

static bool starts_uuid(const char *text)
{
	for (const char *shape = UUID_SHAPE; *shape; shape++, text++)
		if (*shape == '-' ? *text != '-' : !isxdigit((unsigned char)*text))
			return false;
	return true;
}

/* Works from the right: a GID's second half is a GUID, and must get that GUID's replacement. */
static void replace_identifiers(struct anonymizer *anonymizer, char *text)
{
	char **digits = xcalloc(strlen(text) + 1, sizeof(*digits));

	for (char *at = text; *at;) {
		char separator = starts_uuid(at) ? '-' : ':';
		size_t count = 0;

		for (; isxdigit((unsigned char)*at) || (count && *at == separator); at++)
			if (*at != separator)
				digits[count++] = at;
		at += !count;
		for (size_t left = count >= MAC_DIGITS ? count : 0; left;) {
			size_t part = MIN(left, GUID_DIGITS);

			left -= part;
			replace_digits(anonymizer, digits + left, part);
		}
	}
	free(digits);
}

/* The length of the host's name, in full or short, if `at` is such a word; else 0. */
static size_t host_name_at(const char *name, const char *text, const char *at)
{
	const size_t lengths[] = { strlen(name), strcspn(name, ".") };

	if (at > text && isalnum((unsigned char)at[-1]))
		return 0;
	for (size_t i = 0; i < COUNT_OF(lengths); i++)
		if (!strncasecmp(at, name, lengths[i]) && !isalnum((unsigned char)at[lengths[i]]))
			return lengths[i];
	return 0;
}

char *anonymize_text(struct anonymizer *anonymizer, const char *text)
{
	char *out = xcalloc(strlen(text) + 1, sizeof(HOST_REPLACEMENT)), *end = out;

	for (const char *at = text; *at;) {
		size_t length = host_name_at(anonymizer->host_name, text, at);

		if (length)
			end = stpcpy(end, HOST_REPLACEMENT);
		else
			*end++ = *at;
		at += MAX(length, 1);
	}
	replace_identifiers(anonymizer, out);
	return out;
}

struct path anonymize_path(struct anonymizer *anonymizer, const char *path)
{
	char *copy = xstrdup(path), *rest = copy;
	const char *before = "";
	struct path out = { "" };

	for (const char *part; (part = strsep(&rest, "/")); before = part) {
		bool is_name = text_equal(before, "infiniband") || text_equal(before, "net");
		char *name = is_name ? anonymize_text(anonymizer, part) : xstrdup(part);

		/* Hyper-V's devices have UUIDs for names, which Azure makes of MAC addresses. */
		if (!is_name)
			replace_identifiers(anonymizer, name);
		TEXT_APPEND(out.text, "%s%s", name, rest ? "/" : "");
		free(name);
	}
	free(copy);
	return out;
}
