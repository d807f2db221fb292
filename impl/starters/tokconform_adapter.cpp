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

static std::string answer(const std::string &op, std::istream &payload) try {
    std::string text, out;
    std::vector<int> ids;
    if (op == "encode") {
        for (char hex[3] = {}; payload >> hex[0] >> hex[1];) text += char(std::stoi(hex, nullptr, 16));
        for (int id : encode(text)) out += " " + std::to_string(id);
        return "ok" + out;
    }
    if (op != "decode") return "unsupported";
    for (std::string word; payload >> word;) ids.push_back(std::stoi(word));
    const char *digits = "0123456789abcdef";
    for (unsigned char byte : decode(ids)) out += {digits[byte >> 4], digits[byte & 15]};
    return out.empty() ? "ok" : "ok " + out;
} catch (const Unsupported &) {
    return "unsupported";
} catch (const std::exception &error) {
    std::string message = error.what();
    for (char &c : message) c = c >= ' ' && c <= '~' ? c : ' ';
    return "error " + message;
} catch (...) {
    return "error an exception that is not a std::exception";
}

int main() {
    // Load your tokenizer here, once. Arguments from tokconform.toml's `port` arrive in argv.
    std::cout << "ready 1 encode decode" << std::endl;
    for (std::string line, number, op, count; std::getline(std::cin, line);) {
        std::istringstream words(line);
        words >> number >> op >> count;
        std::cout << number + " " + answer(op, words) << std::endl;
    }
}
