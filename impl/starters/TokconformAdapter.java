// Connects a tokenizer to tokconform. Fill in the two lines marked YOUR CALL.
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.stream.Collectors;

public class TokconformAdapter {
    // Change this to "decode_text" if your decoder returns a String, and return its getBytes(UTF_8).
    static final String DECODE = "decode";
    static final Exception UNSUPPORTED = new Exception();

    // The spelling of a special token is ordinary text. Add no BOS or EOS.
    static int[] encode(String text) throws Exception {
        throw UNSUPPORTED; // YOUR CALL: return the token IDs
    }

    // Special tokens are spelled out.
    static byte[] decode(int[] ids) throws Exception {
        throw UNSUPPORTED; // YOUR CALL: return the exact bytes
    }

    static String answer(String op, String[] payload) throws Exception {
        if (op.equals("encode")) {
            int[] ids = encode(new String(HexFormat.of().parseHex(String.join("", payload)), UTF_8));
            return Arrays.stream(ids).mapToObj(Integer::toString).collect(Collectors.joining(" "));
        }
        if (!op.equals(DECODE)) throw UNSUPPORTED;
        return HexFormat.of().formatHex(decode(Arrays.stream(payload).mapToInt(Integer::parseInt).toArray()));
    }

    public static void main(String[] args) throws Exception {
        // Load your tokenizer here, once. Arguments from tokconform.toml's `port` are in args.
        var in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        System.out.println("ready 1 encode " + DECODE); // System.out flushes each line.
        for (String line, reply; (line = in.readLine()) != null; ) {
            String[] words = line.split(" ");
            try {
                reply = "ok " + answer(words[1], Arrays.copyOfRange(words, 3, words.length));
            } catch (Throwable error) { // A regex that overflows the stack throws an Error.
                reply = error == UNSUPPORTED ? "unsupported" : "error " + error.toString().replaceAll("[^ -~]", " ");
            }
            System.out.println(words[0] + " " + reply.strip());
        }
    }
}
