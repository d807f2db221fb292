// Connects a tokenizer to tokconform. Fill in the two lines marked YOUR CALL.
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

struct Unsupported {};

// `text` is UTF-8 and may hold NUL. A special token's spelling is ordinary text. Add no BOS or EOS.
static std::vector<int> encode([[maybe_unused]] const std::string &text) {
    throw Unsupported{}; // YOUR CALL: return the token IDs
}

// Special tokens are spelled out.
static std::string decode([[maybe_unused]] const std::vector<int> &ids) {
    throw Unsupported{}; // YOUR CALL: return the exact bytes
}

using Encoder = std::vector<int>(const std::string &text);
using Limited = std::vector<int>(size_t limit, const std::vector<std::string> &texts);
using Decoder = std::string(const std::vector<int> &ids);

static const struct Operation {
    std::string name;
    Encoder *encoder = nullptr;
    Limited *limited = nullptr;
    Decoder *decoder = nullptr;
    Operation(const char *name, Encoder *call) : name(name), encoder(call) {}
    Operation(const char *name, Limited *call) : name(name), limited(call) {}
    Operation(const char *name, Decoder *call) : name(name), decoder(call) {}
} OPERATIONS[] = {
    {"encode", encode},
    {"decode", decode},
    // Add a row for whatever else your tokenizer does:
    // "encode_special"    Encoder  special tokens are recognised
    // "encode_wrapped"    Encoder  and BOS, EOS and the like are added
    // "encode_offsets"    Encoder  as encode_special: ID, first byte, end, for each token
    // "encode_truncated"  Limited  as encode_wrapped, cut to the limit
    // "encode_pair"       Limited  two texts: ID, type ID, for each token. A limit of 0 is none
    // "decode_plain"      Decoder  text, with U+FFFD for what is ill-formed and no special tokens
};

static void serve();

int main() {
    // Load your tokenizer here, once. Arguments from tokconform.toml's `port` arrive in argv.
    serve();
}

// The rest is the protocol.

// Each text is a count of bytes and, unless that is 0, their hex.
static std::vector<std::string> read_texts(std::istream &words) {
    std::vector<std::string> texts;
    for (size_t size; words >> size;) {
        std::string &text = texts.emplace_back();
        for (char hex[3] = {}; text.size() < size && words >> hex[0] >> hex[1];)
            text += char(std::stoi(hex, nullptr, 16));
    }
    return texts;
}

static std::string call(const Operation &op, std::istream &words) {
    std::string out;
    size_t number = 0; // the limit, or how many IDs follow
    if (!op.encoder) words >> number;
    if (op.decoder) {
        std::vector<int> ids(number);
        for (int &id : ids) words >> id;
        const char *digits = "0123456789abcdef";
        for (unsigned char byte : op.decoder(ids)) out += {digits[byte >> 4], digits[byte & 15]};
        return out.empty() ? "ok" : "ok " + out;
    }
    auto texts = read_texts(words);
    for (int id : op.limited ? op.limited(number, texts) : op.encoder(texts.at(0)))
        out += " " + std::to_string(id);
    return "ok" + out;
}

static std::string answer(const std::string &name, std::istream &words) try {
    for (const Operation &op : OPERATIONS)
        if (op.name == name) return call(op, words);
    return "unsupported";
} catch (const Unsupported &) {
    return "unsupported";
} catch (const std::exception &error) {
    std::string message = error.what();
    for (char &c : message) c = c >= ' ' && c <= '~' ? c : ' ';
    return "error " + message;
} catch (...) {
    return "error an exception that is not a std::exception";
}

static void serve() {
    std::cout << "ready 1";
    for (const Operation &op : OPERATIONS) std::cout << " " << op.name;
    std::cout << std::endl;
    for (std::string line, number, name; std::getline(std::cin, line);) {
        std::istringstream words(line);
        words >> number >> name;
        std::cout << number + " " + answer(name, words) << std::endl;
    }
}
