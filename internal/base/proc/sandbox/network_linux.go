package sandbox

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"unsafe"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// The versions of Landlock that brought rules for ports, and for abstract Unix sockets.
const (
	landlockPorts  = 4
	landlockScopes = 6
)

// supports returns what the kernel is known to lack for a policy. [Check] finds the rest by trying.
func supports(p Policy) error {
	if !p.Network {
		return nil
	}
	version, err := ll.LandlockGetABIVersion()
	if err != nil || version < landlockPorts {
		return errors.New("closing ports to a program that has the network needs Linux 6.7, with Landlock enabled")
	}
	if auditArch[runtime.GOARCH] == 0 {
		return fmt.Errorf("ports cannot be closed to a program on %s", runtime.GOARCH)
	}
	return nil
}

func (b *Box) limitNetwork() error {
	if !b.Network {
		return raiseLoopback()
	}
	version, err := ll.LandlockGetABIVersion()
	if err != nil {
		return err
	}
	scoped := version >= landlockScopes
	if err := closePorts(b.ClosedPorts, scoped); err != nil {
		return fmt.Errorf("close ports: %w", err)
	}
	return filterSockets(scoped)
}

// raiseLoopback lets the programs of one sandbox talk to each other, as tests do.
func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// closePorts allows every other port, since Landlock has no rule that denies.
func closePorts(closed []int, scoped bool) error {
	attr := ll.RulesetAttr{HandledAccessNet: ll.AccessNetConnectTCP}
	if scoped {
		attr.Scoped = ll.ScopeAbstractUnixSocket
	}
	ruleset, err := ll.LandlockCreateRuleset(&attr, 0)
	if err != nil {
		return err
	}
	defer unix.Close(ruleset)
	for port := range math.MaxUint16 + 1 {
		if slices.Contains(closed, port) {
			continue
		}
		rule := ll.NetPortAttr{AllowedAccess: ll.AccessNetConnectTCP, Port: uint64(port)}
		if err := ll.LandlockAddNetPortRule(ruleset, &rule, 0); err != nil {
			return err
		}
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(ruleset), 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// auditArch names the architectures whose socket calls the filter knows. All are little-endian.
var auditArch = map[string]uint32{
	"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64, "arm": unix.AUDIT_ARCH_ARM,
	"riscv64": unix.AUDIT_ARCH_RISCV64,
}

// filterSockets refuses the ways to a TCP port that Landlock does not see: other protocols that fall back on TCP,
// Fast Open, and io_uring. Where Landlock cannot keep abstract Unix sockets apart, it refuses Unix sockets too.
func filterSockets(allowUnix bool) error {
	// These are offsets in the kernel's seccomp_data.
	const number, arch, arguments = 0, 4, 16
	const firstX32Call = 0x40000000
	type code = []unix.SockFilter
	load := func(offset uint32) code { return code{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}} }
	argument := func(i uint32) code { return load(arguments + 8*i) }
	end := func(action uint32) code { return code{{Code: unix.BPF_RET | unix.BPF_K, K: action}} }
	when := func(test uint16, value uint32, then ...code) code {
		body := slices.Concat(then...)
		return append(code{{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jf: uint8(len(body))}}, body...)
	}
	is := func(value uint32, then ...code) code { return when(unix.BPF_JEQ, value, then...) }
	allow := end(unix.SECCOMP_RET_ALLOW)
	refuse := func(errno unix.Errno) code { return end(unix.SECCOMP_RET_ERRNO | uint32(errno)) }

	internet := slices.Concat(argument(2), is(0, allow), is(unix.IPPROTO_TCP, allow), is(unix.IPPROTO_UDP, allow),
		is(unix.IPPROTO_ICMP, allow), is(unix.IPPROTO_ICMPV6, allow), refuse(unix.EPROTONOSUPPORT))
	families := slices.Concat(is(unix.AF_INET, internet), is(unix.AF_INET6, internet), is(unix.AF_NETLINK, allow))
	if allowUnix {
		families = append(families, is(unix.AF_UNIX, allow)...)
	}
	noFastOpen := slices.Concat(when(unix.BPF_JSET, unix.MSG_FASTOPEN, refuse(unix.EOPNOTSUPP)), allow)
	native := slices.Concat(
		load(number),
		when(unix.BPF_JSET, firstX32Call, refuse(unix.ENOSYS)),
		is(unix.SYS_IO_URING_SETUP, refuse(unix.ENOSYS)),
		is(unix.SYS_SOCKET, argument(0), families, refuse(unix.EAFNOSUPPORT)),
		is(unix.SYS_SENDTO, argument(3), noFastOpen),
		is(unix.SYS_SENDMSG, argument(2), noFastOpen),
		is(unix.SYS_SENDMMSG, argument(3), noFastOpen),
		allow,
	)
	filter := slices.Concat(load(arch), is(auditArch[runtime.GOARCH], native), refuse(unix.ENOSYS))
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	_, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return fmt.Errorf("filter system calls: %w", errno)
	}
	return nil
}
