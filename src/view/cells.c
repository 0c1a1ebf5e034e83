/* From the C types of the model to the types of SMI. */
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "view/table.h"

bool cell_text(const void *field, struct varbind *out)
{
	out->size = strnlen(field, sizeof(out->octets) - 1);
	memcpy(out->octets, field, out->size);
	return true;
}

bool cell_optional_text(const void *field, struct varbind *out)
{
	return *(const char *)field && cell_text(field, out);
}

bool cell_uint32(const void *field, struct varbind *out)
{
	out->number = *(const uint32_t *)field;
	return true;
}

bool cell_int32(const void *field, struct varbind *out)
{
	return *(const int32_t *)field >= 0 && cell_uint32(field, out);
}

bool cell_uint64(const void *field, struct varbind *out)
{
	out->number = *(const uint64_t *)field;
	return true;
}

bool cell_count(const void *field, struct varbind *out)
{
	out->number = *(const size_t *)field;
	return true;
}

bool cell_optional_u64(const void *field, struct varbind *out)
{
	const struct optional_u64 *number = field;

	return number->known && cell_uint64(&number->value, out);
}

bool cell_truth(const void *field, struct varbind *out)
{
	out->number = *(const bool *)field ? 1 : 2;
	return true;
}

/* The 11 octets of a DateAndTime. */
bool cell_date(const void *field, struct varbind *out)
{
	const time_t wall = ((const struct moment *)field)->wall;
	struct tm utc;

	if (!gmtime_r(&wall, &utc) || utc.tm_year > UINT16_MAX - 1900)
		return false;
	int year = utc.tm_year + 1900;
	/* clang-format off */
	const int parts[] = {
		year >> 8, year & 0xff, utc.tm_mon + 1, utc.tm_mday,
		utc.tm_hour, utc.tm_min, utc.tm_sec, 0, /* and tenths of a second */
		'+', 0, 0,                              /* the offset from UTC */
	};
	/* clang-format on */

	for (out->size = 0; out->size < COUNT_OF(parts); out->size++)
		out->octets[out->size] = (char)parts[out->size];
	return true;
}

void index_zero(const void *row, struct oid *oid)
{
	(void)row;
	oid_append(oid, 0);
}

void index_first_field(const void *row, struct oid *oid)
{
	oid_append(oid, *(const uint32_t *)row);
}
