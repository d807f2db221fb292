module gomlx

go 1.27.0

require github.com/gomlx/go-huggingface v0.4.41
