package store

import (
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// applicationID marks a SQLite file as a recording: "OpPr".
const applicationID = 0x4f705072

var (
	//go:embed format1.sql
	format1 string
	//go:embed format2.sql
	format2 string
	//go:embed format3.sql
	format3 string
)

// migrations[n] turns format n into format n+1, where 0 is an empty file. A
// released step never changes: a new format is a new step.
var migrations = []string{format1, format2, format3}

// format returns that of the database, and refuses one that this version cannot read.
func (s *session) format() (int, error) {
	var id, format, tables int
	err := s.get(`SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`).into(&id, &format, &tables)
	switch {
	case err != nil:
		return 0, err
	case id == 0 && format == 0 && tables == 0:
		return 0, nil
	case id != applicationID || format < 1:
		return 0, errForeign
	case format > len(migrations):
		return 0, newerFormat(format)
	}
	return format, nil
}

func newerFormat(format int) error {
	return fmt.Errorf("%w: it has format %d, and this version reads up to format %d", errNewer, format, len(migrations))
}

// refuseNewer reads the format from the file's header, since SQLite can change a file by just opening it.
func refuseNewer(path string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	// See "The Database Header" in https://sqlite.org/fileformat.html.
	var header struct {
		_             [60]byte
		UserVersion   int32
		_             [4]byte
		ApplicationID int32
	}
	if binary.Read(file, binary.BigEndian, &header) == nil && header.ApplicationID == applicationID && int(header.UserVersion) > len(migrations) {
		return newerFormat(int(header.UserVersion))
	}
	return nil
}

// migrate brings the database to the present format, each step whole or not at all.
func (s *session) migrate() error {
	format, err := s.format()
	for ; err == nil && format < len(migrations); format++ {
		err = s.transact(func() error {
			return s.script(fmt.Sprintf("%s; PRAGMA application_id = %d; PRAGMA user_version = %d",
				migrations[format], applicationID, format+1))
		})
	}
	return err
}
