package collect

import "github.com/shirou/gopsutil/v3/net"

// ReceivedBytes is the input of this network namespace so far, loopback aside.
// In a pod that is the operator's too; with hostNetwork it is the node's.
func ReceivedBytes() (int64, error) {
	interfaces, err := net.IOCounters(true)
	var total int64
	for _, i := range interfaces {
		if i.Name != "lo" {
			total += int64(i.BytesRecv)
		}
	}
	return total, err
}
