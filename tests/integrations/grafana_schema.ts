// The type of a dashboard's file, from Grafana's own types.
import type * as schema from "@grafana/schema";
import type { Options as Stat } from "@grafana/schema/dist/esm/raw/composable/stat/panelcfg/x/StatPanelCfg_types.gen";
import type { Options as Table } from "@grafana/schema/dist/esm/raw/composable/table/panelcfg/x/TablePanelCfg_types.gen";
import type { Options as Graph } from "@grafana/schema/dist/esm/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen";

// A file has an enum's value where TypeScript wants its member.
type Json<T> = T extends string ? `${T}` : T extends object ? { [Key in keyof T]: Json<T[Key]> } : T;

// Grafana fills in the options that a panel leaves out.
type Panel<Kind, Options> = Omit<schema.Panel, "type" | "options"> & {
  type: Kind;
  options: Partial<Options>;
};

export type Dashboard = Json<
  Omit<schema.Dashboard, "panels"> & {
    panels: (Panel<"stat", Stat> | Panel<"table", Table> | Panel<"timeseries", Graph>)[];
  }
>;
