package endpoint

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/shirou/gopsutil/v3/process"
	"golang.org/x/sys/unix"
)

// listListeners lists the TCP sockets that listen in the caller's network, and reports
// which belong to process pid. A pid of zero stands for a process that is not visible.
func listListeners(pid int) ([]listener, error) {
	sockets, err := diagListeners()
	if err != nil {
		if sockets, err = procListeners(); err != nil {
			return nil, fmt.Errorf("listing TCP sockets: %w", err)
		}
	}
	if len(sockets) == 0 {
		return nil, nil
	}
	whose := ownershipOf(pid)
	listeners := make([]listener, len(sockets))
	for i, socket := range sockets {
		listeners[i] = listener{socket.addr, whose(socket)}
	}
	return listeners, nil
}

type tcpListener struct {
	addr       netip.AddrPort
	uid, inode uint32
}

func ownershipOf(pid int) func(tcpListener) ownership {
	held, err := heldSockets(pid)
	if pid != 0 && !errors.Is(err, fs.ErrPermission) {
		return func(s tcpListener) ownership {
			if held[s.inode] {
				return owned
			}
			return notOwned
		}
	}
	// Either list is empty if it cannot be read: no socket is then ours, or none is the user's.
	ours, _ := heldSockets(os.Getpid())
	uids, _ := (&process.Process{Pid: int32(pid)}).Uids()
	return func(s tcpListener) ownership {
		if !ours[s.inode] && (pid == 0 || slices.Contains(uids, int32(s.uid))) {
			return maybeOwned
		}
		return notOwned
	}
}

// heldSockets returns the inodes of a process's sockets.
func heldSockets(pid int) (map[uint32]bool, error) {
	// Listeners are opened early, and an operator that leaks connections has very many descriptors.
	const maxDescriptors = 1024
	dir, err := os.Open("/proc/" + strconv.Itoa(pid) + "/fd")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(maxDescriptors)
	if err != nil {
		return nil, err
	}
	held := map[uint32]bool{}
	for _, name := range names {
		target, err := os.Readlink(dir.Name() + "/" + name)
		if errors.Is(err, fs.ErrPermission) {
			return nil, err
		}
		if digits, ok := strings.CutPrefix(target, "socket:["); ok {
			if inode, err := strconv.ParseUint(strings.TrimSuffix(digits, "]"), 10, 32); err == nil {
				held[uint32(inode)] = true
			}
		}
	}
	return held, nil
}

// diagListeners asks sock_diag(7), which needs no privilege and looks only at listeners.
// Reading /proc/net/tcp walks the node's whole connection table, at a hundred times the cost.
func diagListeners() ([]tcpListener, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	var sockets []tcpListener
	buf := make([]byte, 8<<10)
	for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
		if _, err := unix.Write(fd, diagRequest(family)); err != nil {
			return nil, err
		}
		if sockets, err = readDiagAnswer(fd, buf, sockets); err != nil {
			return nil, err
		}
	}
	return sockets, nil
}

// diagRequest is a netlink header and a struct inet_diag_req_v2.
func diagRequest(family uint8) []byte {
	req := make([]byte, unix.NLMSG_HDRLEN+56)
	binary.NativeEndian.PutUint32(req, uint32(len(req)))
	binary.NativeEndian.PutUint16(req[4:], unix.SOCK_DIAG_BY_FAMILY)
	binary.NativeEndian.PutUint16(req[6:], unix.NLM_F_REQUEST|unix.NLM_F_DUMP)
	body := req[unix.NLMSG_HDRLEN:]
	body[0], body[1] = family, unix.IPPROTO_TCP
	binary.NativeEndian.PutUint32(body[4:], 1<<unix.BPF_TCP_LISTEN)
	return req
}

// readDiagAnswer appends a socket for each struct inet_diag_msg.
func readDiagAnswer(fd int, buf []byte, sockets []tcpListener) ([]tcpListener, error) {
	for {
		n, err := unix.Read(fd, buf)
		if err != nil {
			return nil, err
		}
		messages, err := syscall.ParseNetlinkMessage(buf[:n])
		if err != nil {
			return nil, err
		}
		for _, m := range messages {
			// The last message holds an error number: that of a kernel built without tcp_diag, say.
			if m.Header.Type == unix.NLMSG_DONE && len(m.Data) >= 4 && binary.NativeEndian.Uint32(m.Data) == 0 {
				return sockets, nil
			}
			if m.Header.Type != unix.SOCK_DIAG_BY_FAMILY || len(m.Data) < 72 {
				return nil, errors.ErrUnsupported
			}
			addr := netip.AddrFrom16([16]byte(m.Data[8:]))
			if m.Data[0] == unix.AF_INET {
				addr = netip.AddrFrom4([4]byte(m.Data[8:]))
			}
			sockets = append(sockets, tcpListener{
				addr:  netip.AddrPortFrom(addr.Unmap(), binary.BigEndian.Uint16(m.Data[4:])),
				uid:   binary.NativeEndian.Uint32(m.Data[64:]),
				inode: binary.NativeEndian.Uint32(m.Data[68:]),
			})
		}
	}
}

func procListeners() ([]tcpListener, error) {
	var sockets []tcpListener
	for _, name := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		f, err := os.Open(name)
		if errors.Is(err, fs.ErrNotExist) && strings.HasSuffix(name, "6") {
			break
		}
		if err != nil {
			return nil, err
		}
		sockets = append(sockets, parseTCPTable(f)...)
		f.Close()
	}
	return sockets, nil
}

// parseTCPTable reads the listeners of /proc/net/tcp, as proc_net_tcp.rst lays it out.
func parseTCPTable(r io.Reader) []tcpListener {
	var sockets []tcpListener
	for lines := bufio.NewScanner(r); lines.Scan(); {
		fields := strings.Fields(lines.Text())
		if len(fields) < 10 || fields[3] != "0A" {
			continue
		}
		host, port, _ := strings.Cut(fields[1], ":")
		words, errHost := hex.DecodeString(host)
		number, errPort := strconv.ParseUint(port, 16, 16)
		uid, errUID := strconv.ParseUint(fields[7], 10, 32)
		inode, errInode := strconv.ParseUint(fields[9], 10, 32)
		if errors.Join(errHost, errPort, errUID, errInode) != nil || len(words) != 4 && len(words) != 16 {
			continue
		}
		// Each word of the address is printed as a number in the machine's byte order.
		for word := range slices.Chunk(words, 4) {
			binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
		}
		addr, _ := netip.AddrFromSlice(words)
		sockets = append(sockets, tcpListener{netip.AddrPortFrom(addr.Unmap(), uint16(number)), uint32(uid), uint32(inode)})
	}
	return sockets
}
