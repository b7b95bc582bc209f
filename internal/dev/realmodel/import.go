package realmodel

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// layers is how many the whole model has.
const layers = 30

// chatML is SmolLM2's own template, in Ollama's language.
const chatML = "{{- range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}<|im_start|>assistant\n"

const modelfile = `FROM "%s"
TEMPLATE """%s"""
PARAMETER stop <|im_start|>
PARAMETER stop <|im_end|>
PARAMETER num_thread 1
`

// Import makes every [Model], for both servers, from the downloaded weights.
func (in Install) Import(ctx context.Context) error {
	if err := os.RemoveAll(in.path("models")); err != nil {
		return err
	}
	server, err := in.StartOllama(ctx)
	if err != nil {
		return err
	}
	defer server.Close()

	// Ollama converts the safetensors, and its blob is a GGUF file that llama.cpp reads too.
	if err := server.create(ctx, Whole, in.path("weights"), goTemplate); err != nil {
		return err
	}
	blob, err := server.blob(ctx, Whole)
	if err != nil {
		return err
	}
	if err := in.quantize(ctx, blob, in.gguf(Whole), "Q8_0"); err != nil {
		return err
	}
	if err := in.quantize(ctx, "--prune-layers", allButFirstLayer(), blob, in.gguf(Thin), "Q8_0"); err != nil {
		return err
	}
	if err := server.create(ctx, Thin, in.gguf(Thin), goTemplate+thinWord); err != nil {
		return err
	}
	return server.create(ctx, NoTools, in.gguf(NoTools), chatML+thinWord)
}

func allButFirstLayer() string {
	var numbers []string
	for layer := 1; layer < layers; layer++ {
		numbers = append(numbers, strconv.Itoa(layer))
	}
	return strings.Join(numbers, ",")
}

func (in Install) quantize(ctx context.Context, args ...string) error {
	output, err := exec.CommandContext(ctx, in.path("llama.cpp", "bin", "llama-quantize"), args...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("llama-quantize: %w\n%s", err, output)
	}
	return nil
}

// create gives Ollama a model.
func (s *Server) create(ctx context.Context, model Model, weights, template string) error {
	path := filepath.Join(s.home, "Modelfile")
	if err := os.WriteFile(path, fmt.Appendf(nil, modelfile, weights, template), 0o600); err != nil {
		return err
	}
	_, err := s.runOllama(ctx, "create", string(model), "--file", path)
	return err
}

// blob returns the file in which Ollama keeps a model's weights.
func (s *Server) blob(ctx context.Context, model Model) (string, error) {
	output, err := s.runOllama(ctx, "show", string(model), "--modelfile")
	if err != nil {
		return "", err
	}
	from := regexp.MustCompile(`(?m)^FROM (.+)$`).FindStringSubmatch(output)
	if from == nil {
		return "", errors.New("ollama show names no weights")
	}
	return from[1], nil
}

// runOllama runs the ollama command against this server.
func (s *Server) runOllama(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, s.cmd.Path, args...)
	cmd.Env = s.env
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("ollama %s: %w\n%s", args[0], err, output)
	}
	return string(output), nil
}
