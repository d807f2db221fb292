module gomlx

go 1.27.0

require github.com/gomlx/go-huggingface v0.4.41

require (
	github.com/gofrs/flock v0.13.0 // indirect
	github.com/gomlx/compute v0.1.34 // indirect
	github.com/google/uuid v1.6.0 // indirect
	github.com/pkg/errors v0.9.1 // indirect
	golang.org/x/sys v0.48.0 // indirect
	golang.org/x/text v0.38.0 // indirect
)
