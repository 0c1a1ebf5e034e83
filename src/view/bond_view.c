#include "view/bond_view.h"

#include "view/table.h"

/* clang-format off */
static const struct column member_columns[] = {
	FIELD(2, SMI_OCTETS,  bond_member_row, member.name),
	FIELD(3, SMI_OCTETS,  bond_member_row, bond),
	FIELD(4, SMI_INTEGER, bond_member_row, member.if_index),
	FIELD(5, SMI_INTEGER, bond_member_row, member.state),
	FIELD(6, SMI_GAUGE,   bond_member_row, member.speed),
};
/* clang-format on */

DEFINE_ROWS(members, snapshot->bond_members, snapshot->bond_member_count)

static void index_member(const void *row, struct oid *oid)
{
	const struct bond_member_row *member = row;

	oid_append(oid, member->port_index);
	oid_append(oid, member->number);
}

void bond_mib_add(struct view *view)
{
	static const struct table table = {
		PORT_MIB, 13, false, members, index_member, COLUMNS(member_columns),
	};

	view_add_table(view, &table);
}

void bond_json_add(const struct snapshot *snapshot, const struct port *port, json_object *out)
{
	json_object *list = NULL;

	for (size_t i = 0; i < snapshot->bond_member_count; i++) {
		const struct bond_member_row *row = &snapshot->bond_members[i];
		const struct bond_member *member = &row->member;

		if (row->port_index != port->index)
			continue;
		if (!list) {
			json_object *bond = put_object(out, "bond");

			put_text(bond, "name", row->bond);
			list = put_list(bond, "members");
		}
		json_object *object = add_row(list);

		put_text(object, "name", member->name);
		put_text(object, "state", member_state_name(member->state));
		put_optional(object, "speed_mbps",
			     (struct optional_u64){ member->speed, member->speed != 0 });
	}
	if (!list)
		json_object_object_add(out, "bond", NULL);
}
