// Usage: java Deeplearning4j VOCAB.TXT
// This is for a cased model. The tokenizer does not mean to recognise special tokens, nor to wrap.
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.util.Arrays;
import java.util.HashMap;
import org.deeplearning4j.text.tokenization.tokenizer.preprocessor.BertWordPiecePreProcessor;
import org.deeplearning4j.text.tokenization.tokenizerfactory.BertWordPieceTokenizerFactory;

public class Deeplearning4j extends TokconformAdapter {
    public static void main(String[] args) throws Exception {
        var factory = new BertWordPieceTokenizerFactory(new File(args[0]), false, false, UTF_8);
        var vocabulary = factory.getVocab();
        var tokens = new HashMap<Integer, String>();
        vocabulary.forEach((token, id) -> tokens.put(id, token));
        encoder("encode", text -> factory.create(text).getTokens().stream().mapToInt(vocabulary::get).toArray());
        decoder("decode_text", ids -> BertWordPiecePreProcessor
                .reconstructFromTokens(Arrays.stream(ids).mapToObj(tokens::get).toList()).getBytes(UTF_8));
        serve();
    }
}
