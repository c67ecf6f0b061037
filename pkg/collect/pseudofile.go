package collect

import "os"

// A pseudoFile is a small file of /proc or /sys, kept open and read again from its start.
// A nil one fails to read.
type pseudoFile struct {
	file *os.File
	fd   uintptr
	buf  []byte
}

func openPseudoFile(path string) (*pseudoFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return &pseudoFile{file: file, fd: file.Fd(), buf: make([]byte, 128)}, nil
}

// read returns the contents, which are valid until the next read.
func (f *pseudoFile) read() ([]byte, error) {
	if f == nil {
		return nil, os.ErrNotExist
	}
	const largest = 64 << 10
	for {
		n, err := f.readStart()
		if err != nil || n < len(f.buf) || n >= largest {
			return f.buf[:n], err
		}
		f.buf = make([]byte, 2*len(f.buf))
	}
}

func (f *pseudoFile) close() {
	if f != nil {
		_ = f.file.Close()
	}
}
