// The shift pattern in LID order through libibdm's congestion tracker, as fabric.py's peer.
#include <ibdm/Fabric.h>

#include <ibdm/Congestion.h>
#include <ibdm/SubnMgt.h>

int main(int argc, char **argv)
{
	IBFabric fabric;
	std::vector<uint16_t> lids;
	std::ostringstream report;
	map_pnode_int ranks;

	if (argc != 3 || fabric.parseSubnetLinks(argv[1]) || fabric.parseFdbFile(argv[2]) ||
	    SubnRankFabricNodesByRootNodes(&fabric, SubnMgtFindTreeRootNodes(&fabric), ranks) ||
	    CongInit(&fabric))
		return 2;
	for (unsigned lid = fabric.minLid; lid <= fabric.maxLid; lid++) {
		IBPort *port = fabric.getPortByLid(lid);

		if (port && port->p_node->type != IB_SW_NODE)
			lids.push_back(lid);
	}
	for (size_t stage = 1; stage < lids.size(); stage++) {
		for (size_t i = 0; i < lids.size(); i++)
			if (CongTrackPath(&fabric, lids[i], lids[(i + stage) % lids.size()]))
				return 1;
		CongZero(&fabric);
	}
	CongReport(&fabric, report);
	std::cout << report.str();
	return 0;
}
