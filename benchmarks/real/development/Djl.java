// Usage: java Djl VOCAB.TXT
// This is for an uncased model. The tokenizer does not mean to recognise special tokens, nor to wrap one text.
import static java.nio.charset.StandardCharsets.UTF_8;

import ai.djl.modality.nlp.DefaultVocabulary;
import ai.djl.modality.nlp.bert.BertFullTokenizer;
import java.nio.file.Path;
import java.util.Arrays;

public class Djl extends TokconformAdapter {
    public static void main(String[] args) throws Exception {
        var vocabulary = DefaultVocabulary.builder().addFromTextFile(Path.of(args[0])).optUnknownToken("[UNK]").build();
        var tokenizer = new BertFullTokenizer(vocabulary, true);
        encoder("encode", text -> tokenizer.tokenize(text).stream()
                .mapToInt(token -> (int) vocabulary.getIndex(token)).toArray());
        decoder("decode_text", ids -> tokenizer
                .buildSentence(Arrays.stream(ids).mapToObj(vocabulary::getToken).toList()).getBytes(UTF_8));
        serve();
    }
}
