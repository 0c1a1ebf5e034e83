#include "fabric/match.h"

#include <stdarg.h>
#include <string.h>

#include "base/number.h"

const char *match(const char *text, const char *pattern, ...)
{
	va_list arguments;

	va_start(arguments, pattern);
	for (; text && *pattern; pattern++) {
		if (*pattern == ' ') {
			while (*text == ' ' || *text == '\t')
				text++;
		} else if (*pattern != '%') {
			text = *text == *pattern ? text + 1 : NULL;
		} else if (*++pattern == 'w') {
			text += strcspn(text, " \t");
		} else {
			text = scan_unsigned(text, *pattern == 'x' ? 16 : 10,
					     va_arg(arguments, uint64_t *));
		}
	}
	va_end(arguments);
	return text;
}
