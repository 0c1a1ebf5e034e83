#include "view/silence_json.h"

void silence_json(const struct silence *silence, json_object *out)
{
	char kinds[TEXT_SIZE];

	silence_kinds(silence, kinds, sizeof(kinds));
	put_number(out, "id", silence->id);
	put_text(out, "pattern", silence->pattern);
	put_text(out, "kinds", kinds);
	put_text(out, "reason", silence->reason);
	put_time(out, "end", silence->end);
}

void silences_json(const struct snapshot *snapshot, json_object *out)
{
	json_object *list = put_list(out, "silences");

	for (size_t i = 0; i < snapshot->silence_count; i++)
		silence_json(&snapshot->silences[i], add_row(list));
}
