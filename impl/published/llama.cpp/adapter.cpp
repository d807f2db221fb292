// Usage: adapter VOCABULARY.GGUF
// llama.cpp takes and gives bytes, so it is sent ill-formed UTF-8 and has no `decode_text`.
#include <llama.h>

#include <cstdint>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

// Both calls return minus the size that they need when the buffer is too small.
template <class Buffer, class Call> static Buffer filled(size_t guess, Call call) {
    Buffer buffer(guess, 0);
    int32_t size = call(buffer.data(), buffer.size());
    if (size < 0 && size != INT32_MIN) {
        buffer.resize(-size);
        size = call(buffer.data(), buffer.size());
    }
    if (size < 0) throw std::length_error("llama.cpp returned " + std::to_string(size));
    buffer.resize(size);
    return buffer;
}

static std::string encode(const llama_vocab *vocab, std::istream &payload, bool wrap, bool special) {
    std::string text, reply = "ok";
    for (char hex[3] = {}; payload >> hex[0] >> hex[1];) text += char(std::stoi(hex, nullptr, 16));
    auto ids = filled<std::vector<llama_token>>(text.size() + 8, [&](llama_token *out, int32_t room) {
        return llama_tokenize(vocab, text.data(), text.size(), out, room, wrap, special);
    });
    for (llama_token id : ids) reply += " " + std::to_string(id);
    return reply;
}

static std::string decode(const llama_vocab *vocab, std::istream &payload) {
    std::vector<llama_token> ids;
    for (std::string word; payload >> word;) ids.push_back(std::stoi(word));
    auto text = filled<std::string>(8 * ids.size() + 8, [&](char *out, int32_t room) {
        return llama_detokenize(vocab, ids.data(), ids.size(), out, room,
                                /*remove_special=*/false, /*unparse_special=*/true);
    });
    std::string reply = text.empty() ? "ok" : "ok ";
    const char *digits = "0123456789abcdef";
    for (unsigned char byte : text) reply += {digits[byte >> 4], digits[byte & 15]};
    return reply;
}

static std::string answer(const llama_vocab *vocab, const std::string &op, std::istream &payload) try {
    if (op == "encode") return encode(vocab, payload, false, false);
    if (op == "encode_special") return encode(vocab, payload, false, true);
    if (op == "encode_wrapped") return encode(vocab, payload, true, true);
    return op == "decode" ? decode(vocab, payload) : "unsupported";
} catch (const std::exception &error) {
    std::string message = error.what();
    for (char &c : message) c = c >= ' ' && c <= '~' ? c : ' ';
    return "error " + message;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        std::cerr << "Usage: adapter VOCABULARY.GGUF\n";
        return 2;
    }
    llama_log_set([](ggml_log_level level, const char *text, void *) {
        if (level == GGML_LOG_LEVEL_WARN || level == GGML_LOG_LEVEL_ERROR) std::cerr << text;
    }, nullptr);
    llama_backend_init();
    llama_model_params params = llama_model_default_params();
    params.vocab_only = true;
    llama_model *model = llama_model_load_from_file(argv[1], params);
    if (!model) return 2;

    std::cout << "ready 1 encode encode_special encode_wrapped decode raw" << std::endl;
    for (std::string line, number, op, count; std::getline(std::cin, line);) {
        std::istringstream words(line);
        words >> number >> op >> count;
        std::cout << number + " " + answer(llama_model_get_vocab(model), op, words) << std::endl;
    }
    llama_model_free(model);
}
