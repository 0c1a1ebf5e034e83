#pragma once

#include "view/snapshot_json.h"
