/* The setting expect-firmware. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "config/syntax.h"
#include "config/values.h"

/* A version that fits no card would be an alarm on every node, so a likely slip is refused. */
static bool check_version(const char *version, const char *pattern, struct error *error)
{
	size_t length = strlen(version);

	if (!length)
		return fail(error, "write VERSION [DEVICE-PATTERN], such as 28.43.1014 ^mlx5_");
	if (length >= NAME_SIZE || !text_is_clean(version) || !isalnum((unsigned char)*version) ||
	    version[strcspn(version, "*?^$|,;<>=")] || !strpbrk(version, "0123456789") ||
	    (isalpha((unsigned char)*version) && strchr(version, '_')))
		return fail(
			error,
			"\"%.200s\" is not a version; write one exact version first, such as 28.43.1014",
			version);
	if (text_starts(pattern, "(MT_"))
		return fail(error, "\"%.200s\" is the board's id; write the version alone",
			    pattern);
	return true;
}

static bool parse_firmware(void *field, char *text, const struct value_context *context)
{
	struct expected_firmwares *all = field;
	struct expected_firmware *rule = ARRAY_APPEND(all->rules, all->count);
	const char *version = syntax_word(&text), *pattern = syntax_unquote(text);

	if (all->count > (size_t)context->max)
		return fail(context->error, "more than %" PRId64 " rules", context->max);
	if (!check_version(version, pattern, context->error))
		return false;
	TEXT_COPY(rule->version, version);
	value_refers_to(context, NAME_OF_DEVICE, pattern);
	return !*pattern || pattern_add_names(&rule->devices, pattern, context->error);
}

static void clear_firmwares(void *field)
{
	struct expected_firmwares *all = field;

	for (size_t i = 0; i < all->count; i++)
		pattern_clear(&all->rules[i].devices);
	free(all->rules);
	*all = (struct expected_firmwares){ 0 };
}

const char *settings_expected_firmware(const struct settings *settings, const char *device)
{
	const struct expected_firmwares *all = &settings->expect_firmwares;
	const char *for_all = NULL, *for_this = NULL;

	for (size_t i = 0; i < all->count; i++) {
		if (!all->rules[i].devices)
			for_all = all->rules[i].version;
		else if (pattern_matches(all->rules[i].devices, device))
			for_this = all->rules[i].version;
	}
	return for_this ? for_this : for_all;
}

const struct value_type firmware_value = { "VERSION", parse_firmware, clear_firmwares, true };
