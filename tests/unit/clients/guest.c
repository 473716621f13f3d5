#include "tests/unit/clients/guest.h"

#include "cluster/history/answer.h"
#include "engine/apply.h"
#include "tests/unit/unit.h"

static void take_parcel(struct guest *guest, struct parcel parcel)
{
    struct reader body = reader_of(parcel.body);
    struct buffer storage = {0};
    struct result result;
    struct part part;
    struct slice items;
    if (parcel.type == PARCEL_WELCOME) {
        guest->session = reader_varint(&body);
        guest->next = parcel.number;
        copy_keep_session(guest->copy, guest->session, slice_text(""));
    } else if (parcel.type == PARCEL_RESULT) {
        result_decode(&body, &result, &storage);
        guest->error = result.error;
        guest->results++;
    }
    while (parcel.type == PARCEL_PIECE && part_decode(&parcel.body, &part))
        assert_true(part.kind != PART_COPY || copy_apply(guest->copy, part.text));
    while (parcel.type == PARCEL_CHANGES && feed_next(&parcel.body, &parcel.zxid, &items))
        assert_true(copy_apply(guest->copy, items));
    buffer_free(&storage);
}

void guest_listen(struct guest *guest)
{
    for (struct reader all = reader_of(buffer_slice(&guest->line.heard)); all.rest.length > 0;) {
        struct parcel parcel;
        assert_true(parcel_decode(reader_counted(&all), &parcel));
        take_parcel(guest, parcel);
    }
    guest->line.heard.length = 0;
}

void guest_arrive(struct harness *harness, struct guest *guest, uint64_t key, uint64_t session)
{
    *guest = (struct guest){.copy = copy_create(2)};
    harness_connect(harness, &guest->line, key, session);
    guest_listen(guest);
}

void guest_leave(struct guest *guest)
{
    harness_hang_up(&guest->line);
    copy_destroy(guest->copy);
}

void guest_send(struct guest *guest, struct txn txn, uint64_t acknowledged)
{
    struct buffer bytes = {0};
    txn.caller.superuser = true;
    txn_encode(&bytes, &txn);
    harness_send(&guest->line, (struct parcel){PARCEL_SUBMIT, false, guest->next++, acknowledged,
                                               .body = buffer_slice(&bytes)});
    buffer_free(&bytes);
}

enum error guest_ask(struct harness *harness, struct guest *guest, struct op op)
{
    guest_send(guest, (struct txn){.ops = &op, .count = 1}, 0);
    harness_settle(harness);
    guest_listen(guest);
    return guest->error;
}
