// Tests a tokenizer against the vectors in the files that are its arguments.
// Fill in the two lines marked YOUR CALL. To accept a failure, add "known_to_fail": true to its line.
#include <fstream>
#include <iostream>
#include <string>
#include <variant>
#include <vector>

struct Skip {};
struct Vector {
    std::string vocabulary, probe, op, text, second;
    size_t limit;
    std::vector<int> ids;
};
using Answer = std::variant<std::vector<int>, std::string>; // IDs, or for decoding bytes

static Answer answer(const Vector &v) {
    // Use your tokenizer for v.vocabulary. If v.probe names a folder, which is beside the file of
    // vectors, load the files there instead.
    if (!v.probe.empty()) throw Skip{};
    if (v.op == "encode") { // A special token's spelling is ordinary text. Add no BOS or EOS.
        throw Skip{}; // YOUR CALL: return the token IDs of v.text
    }
    if (v.op == "decode") {
        throw Skip{}; // YOUR CALL: return the exact bytes of v.ids
    }
    // Add each other operation of your adapter. Some take v.second and v.limit.
    // For offsets and pairs, return all the IDs, and after them all the spans or type IDs.
    throw Skip{};
}

// The rest reads the files.

// The line from a key's value on. A string cannot hold the key, since its quotes are escaped.
static std::string value(const std::string &line, const std::string &key) {
    for (size_t at = 0; (at = line.find('"' + key + '"', at)) != line.npos;) {
        at = line.find_first_not_of(" \t", at + key.size() + 2);
        if (line.at(at) == ':') return line.substr(line.find_first_not_of(": \t", at));
    }
    return "";
}

static std::string string_of(const std::string &line, const std::string &key) {
    std::string rest = value(line, key), text;
    for (size_t at = 1; !rest.empty() && rest.at(at) != '"'; at++) {
        auto unit = [&] { return std::stoi(rest.substr((at += 4) - 3, 4), nullptr, 16); };
        if (rest[at] != '\\') {
            text += rest[at];
        } else if (rest.at(++at) != 'u') {
            text += std::string("\"\\/\b\f\n\r\t").at(std::string("\"\\/bfnrt").find(rest[at]));
        } else {
            int code = unit();
            if (code >> 10 == 0x36) at += 2, code = 0x10000 + ((code & 1023) << 10) + (unit() & 1023);
            int more = (code > 0x7f) + (code > 0x7ff) + (code > 0xffff);
            text += char((more ? 0xff80 >> more : 0) | code >> 6 * more);
            while (more--) text += char(0x80 | (code >> 6 * more & 63));
        }
    }
    return text;
}

// All the numbers in a key's value, however they are nested.
static std::vector<int> numbers(const std::string &line, const std::string &key) {
    std::string rest = value(line, key);
    rest = rest.substr(0, rest.find(rest[0] == '{' ? '}' : ']'));
    std::vector<int> found;
    for (size_t at = 0, size; (at = rest.find_first_of("0123456789", at)) != rest.npos; at += size)
        found.push_back(int(std::stoul(rest.substr(at, 10), &size)));
    return found;
}

static std::string shown(const Answer &got) {
    std::string out, digits = "0123456789abcdef";
    if (auto *text = std::get_if<std::string>(&got))
        for (unsigned char byte : *text) out += {digits[byte >> 4], digits[byte & 15]};
    else
        for (int id : std::get<0>(got)) out += std::to_string(id) + " ";
    return out;
}

static int judged, known, skipped, failed;

static void judge(const std::string &place, const std::string &line, const std::string &header) {
    Vector v{string_of(value(line, "vocabulary").empty() ? header : line, "vocabulary"),
             string_of(line, "probe"), string_of(line, "op"), string_of(line, "text"),
             string_of(line, "second"), std::stoul("0" + value(line, "limit")), numbers(line, "ids")};
    if (v.op.empty()) return void((failed++, std::cout << place << ": this vector has no \"op\"\n"));
    std::string hex = string_of(line, "hex"), raw, got;
    for (size_t at = 0; at < hex.size(); at += 2) raw += char(std::stoi(hex.substr(at, 2), nullptr, 16));
    bool decodes = v.op[0] == 'd', marked = value(line, "known_to_fail")[0] == 't';
    if (!decodes) v.text += raw;
    bool right = value(line, "expected").empty(); // Such a vector must only not crash.
    try {
        Answer given = answer(v);
        right |= given == (decodes ? Answer(raw) : Answer(numbers(line, "expected")));
        got = shown(given);
    } catch (const Skip &) {
        return void(skipped++);
    } catch (const std::exception &error) {
        got = error.what();
    }
    judged++;
    if (right && marked) failed++, std::cout << place << " passes now: remove its \"known_to_fail\"\n";
    else if (marked) known++;
    else if (!right) failed++, std::cout << place << ": got " << got.substr(0, 200) << "\n" << line.substr(0, 400) << "\n";
}

int main(int argc, char **argv) {
    // Load your tokenizer here, once.
    for (std::string path : std::vector<std::string>(argv + 1, argv + argc)) {
        std::ifstream file(path);
        if (!file) return std::cout << path << " cannot be read.\n", 1;
        std::string line, header;
        for (int number = 1; std::getline(file, line); number++) {
            if (!value(line, "tokconform").empty()) header = line;
            else if (line.find_first_not_of(" \t\r") != line.npos) judge(path + ":" + std::to_string(number), line, header);
        }
    }
    std::cout << judged << " vectors judged, " << known << " known to fail, " << skipped << " skipped\n";
    if (!judged) std::cout << "No vector was judged. Fill in YOUR CALL, and name the files of vectors.\n";
    return failed || !judged;
}
