#include "base/error.h"

#include "base/text.h"

bool fail(struct error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	text_vformat(error->text, sizeof(error->text), format, arguments);
	va_end(arguments);
	return false;
}

bool fail_at(struct error *error, const char *format, ...)
{
	struct error cause = *error;
	va_list arguments;

	va_start(arguments, format);
	text_vformat(error->text, sizeof(error->text), format, arguments);
	va_end(arguments);
	text_append(error->text, sizeof(error->text), ": %s", cause.text);
	return false;
}
