module adapters

go 1.26

require github.com/nlpodyssey/cybertron v0.2.1

require google.golang.org/protobuf v1.31.0 // indirect
