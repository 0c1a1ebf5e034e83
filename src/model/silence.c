#include "model/silence.h"

#include "base/text.h"
#include "model/alarm_kinds.h"

void silence_kinds(const struct silence *silence, char *out, size_t size)
{
	*out = '\0';
	for (enum alarm_kind kind = ALARM_LINK; kind < ALARM_KIND_END; kind++)
		if (silence->kinds & 1U << kind)
			text_append(out, size, "%s%s", *out ? "," : "", alarm_kind_name(kind));
}
