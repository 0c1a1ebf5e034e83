/*
 * A kernel module for the guest of on_kernel.py. It gives a PCI function a devlink health reporter
 * named "fw", as mlx5 has. netdevsim can't stand in: it is on a bus of its own.
 *
 * Write to parameters/event: "recover" for an error that is mended, "fail" for one that stays, and
 * "heal" to end that.
 */
#include <linux/module.h>
#include <linux/pci.h>
#include <net/devlink.h>

static char *address = "";
module_param(address, charp, 0444);

static struct devlink_health_reporter *reporter;

static int recover(struct devlink_health_reporter *unused, void *event, struct netlink_ext_ack *ack)
{
	return sysfs_streq(event, "recover") ? 0 : -EIO;
}

static int set_event(const char *event, const struct kernel_param *unused)
{
	if (sysfs_streq(event, "heal"))
		devlink_health_reporter_state_update(reporter,
						     DEVLINK_HEALTH_REPORTER_STATE_HEALTHY);
	else
		devlink_health_report(reporter, "a test", (void *)event);
	return 0;
}

static const struct kernel_param_ops event_ops = { .set = set_event };
module_param_cb(event, &event_ops, NULL, 0200);

static int __init start(void)
{
	static const struct devlink_health_reporter_ops reporter_ops = { .name = "fw",
									 .recover = recover };
	static const struct devlink_ops no_ops;
	struct device *function = bus_find_device_by_name(&pci_bus_type, NULL, address);
	struct devlink *devlink = function ? devlink_alloc(&no_ops, 0, function) : NULL;

	if (!devlink)
		return -ENODEV;
	reporter = devlink_health_reporter_create(devlink, &reporter_ops, 0, NULL);
	if (IS_ERR(reporter))
		return PTR_ERR(reporter);
	devlink_register(devlink);
	return 0;
}

module_init(start);
MODULE_DESCRIPTION("A devlink health reporter for tests");
MODULE_LICENSE("Dual MIT/GPL");
