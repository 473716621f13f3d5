#include "cluster/history/question.h"

#include "cluster/history/codec.h"
#include "engine/path.h"

#define QUESTION_FORMAT 1 /* it covers the answer too */

static bool code_question(struct codec *codec, struct question *question)
{
    bool known = codec_number(codec, QUESTION_FORMAT, UINT64_MAX) == QUESTION_FORMAT;
    CODEC_BOUNDED(codec, question->kind, QUESTION_EVENTS);
    codec_bytes(codec, &question->path);
    CODEC_BOUNDED(codec, question->when.kind, MOMENT_TIME);
    CODEC_NUMBER(codec, question->when.value);
    CODEC_NUMBER(codec, question->until);
    CODEC_NUMBER(codec, question->with_values);
    CODEC_NUMBER(codec, question->only_children);
    return known;
}

void question_encode(struct buffer *bytes, struct question question)
{
    code_question(&(struct codec){.out = bytes}, &question);
}

bool question_decode(struct slice bytes, struct question *question)
{
    struct codec codec = {.in = reader_of(bytes)};
    *question = (struct question){0};
    return code_question(&codec, question) && reader_finished(&codec.in) &&
           path_check(question->path, false) == ERROR_NONE;
}
