package main

// With cgo on, the C linker links the program, as it does operators that use a FIPS library.

// #include <unistd.h>
// void callback(void);
// static void callBack(void) { callback(); }
import "C"

func init() {
	go func() {
		for {
			C.pause()
		}
	}()
	go func() { C.callBack() }()
}

//export callback
func callback() { <-never }
