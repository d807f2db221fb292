// Usage: java JTokkit NAME
// The package refuses to encode special tokens, so there is no `encode_special`.
import static java.nio.charset.StandardCharsets.UTF_8;

import com.knuddels.jtokkit.Encodings;
import com.knuddels.jtokkit.api.IntArrayList;

public class JTokkit extends TokconformAdapter {
    static IntArrayList list(int[] ids) {
        var list = new IntArrayList(ids.length);
        for (int id : ids) list.add(id);
        return list;
    }

    public static void main(String[] args) throws Exception {
        var encoding = Encodings.newLazyEncodingRegistry().getEncoding(args[0]).orElseThrow();
        encoder("encode", text -> encoding.encodeOrdinary(text).toArray());
        decoder("decode", ids -> encoding.decodeBytes(list(ids)));
        decoder("decode_text", ids -> encoding.decode(list(ids)).getBytes(UTF_8));
        serve();
    }
}
