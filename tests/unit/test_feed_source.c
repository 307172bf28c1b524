/* Sources, encodings and settings. */
#include "tests/unit/test_feed.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

static char folder[] = "/tmp/feedd-test-XXXXXX", *path, *other_path;

static int make_folder(__attribute__((unused)) void **state)
{
    bool made = mkdtemp(folder);
    path = string_format("%s/feed.csv", folder);
    other_path = string_format("%s/next.csv", folder);
    return made ? 0 : -1;
}

static int remove_folder(__attribute__((unused)) void **state)
{
    unlink(path);
    free(path);
    free(other_path);
    return rmdir(folder);
}

static void write_file(const char *name, int flags, const char *content)
{
    int fd = open(name, O_WRONLY | O_CREAT | flags, 0600);
    write_all(fd, text_of(content));
    close(fd);
}

/* A waiter that writes a byte to a FIFO on each tick, and closes it after the last. */
struct trickle {
    struct text left;
    int fd, ticks;
};

static bool trickle_tick(void *context, __attribute__((unused)) struct error *err)
{
    struct trickle *trickle = context;
    /* The first tick passes with no writer, which must not look like the end. */
    if (++trickle->ticks == 2)
        trickle->fd = open(path, O_WRONLY);
    if (trickle->ticks >= 2 && trickle->left.length) {
        write_all(trickle->fd, (struct text){ trickle->left.data++, 1 });
        if (!--trickle->left.length)
            close(trickle->fd);
    }
    return true;
}

static bool give_up_on_third_tick(void *ticks, struct error *err)
{
    error_set(err, ERROR_STOPPED, "enough waiting");
    return ++*(int *)ticks < 3;
}

static void make_fifo(void)
{
    unlink(path);
    assert_int_equal(mkfifo(path, 0600), 0);
}

TEST(reads_a_fifo_byte_by_byte)
{
    make_fifo();
    struct trickle trickle = { .left = BYTES("\xff\xfe"
                                             "a\0\r\0\n\0\x3d\xd8\x00\xde") };
    CLEANUP(reading_free) struct reading reading = { .waiter = { trickle_tick, &trickle } };
    assert_true(read_path(&reading, path));
    assert_string_equal(buffer_string(&reading.seen), "a / 2:😀");
}

TEST(the_waiter_ends_a_silent_source)
{
    make_fifo();
    int ticks = 0;
    CLEANUP(reading_free) struct reading reading = { .waiter = { give_up_on_third_tick, &ticks } };
    assert_true(feed_source_check(&(struct feed_settings){ .source = path }, &reading.err));
    assert_false(read_path(&reading, path));
    assert_int_equal(reading.err.kind, ERROR_STOPPED);
}

TEST(reads_standard_input)
{
    static const char *const names[] = { "-", "/dev/stdin" };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        int ends[2];
        assert_int_equal(pipe(ends), 0);
        write_all(ends[1], BYTES("sku\nA\n\"B"));
        close(ends[1]);
        dup2(ends[0], STDIN_FILENO);
        CLEANUP(reading_free) struct reading reading = { 0 };
        assert_false(read_path(&reading, names[i]));
        assert_mentions(reading.err.message, "standard input: a quote opened on line 3");
    }
}

static void assert_unreadable(char *source, const char *cause)
{
    CLEANUP(reading_free) struct reading reading = { 0 };
    assert_false(read_path(&reading, source));
    assert_int_equal(reading.err.kind, ERROR_FAILED);
    assert_mentions(reading.err.message, source);
    assert_mentions(reading.err.message, cause);
    struct error err;
    assert_false(feed_source_check(&(struct feed_settings){ .source = source }, &err));
    assert_string_equal(err.message, reading.err.message);
}

TEST(names_why_a_source_cannot_be_read)
{
    assert_unreadable(other_path, "no such file");
    assert_unreadable(folder, "folder");
}

static bool append_once(void *done, __attribute__((unused)) struct error *err)
{
    if (!*(bool *)done)
        write_file(path, O_APPEND, "\"B");
    return *(bool *)done = true;
}

static bool replace_by_renaming(__attribute__((unused)) void *context,
                                __attribute__((unused)) struct error *err)
{
    write_file(other_path, 0, "sku\nnewer\n");
    return rename(other_path, path) == 0;
}

TEST(a_file_may_be_replaced_but_not_changed)
{
    unlink(path);
    write_file(path, 0, "sku\nA\n");
    CLEANUP(reading_free) struct reading replaced = { .waiter.tick = replace_by_renaming };
    assert_true(read_path(&replaced, path));
    assert_string_equal(buffer_string(&replaced.seen), "sku / 2:A");

    bool done = false;
    CLEANUP(reading_free) struct reading changed = { .waiter = { append_once, &done } };
    assert_false(read_path(&changed, path));
    assert_mentions(changed.err.message, "changed while it was read");
}

TEST(stops_when_the_sink_has_enough)
{
    assert_read_with((struct reading){ .record_limit = 1 }, BYTES("sku\nA\nB\n\"C"), "sku / 2:A");
}

TEST(follows_a_byte_order_mark)
{
    const struct text feeds[] = {
        BYTES("\xef\xbb\xbf\"é\""),      BYTES("\xff\xfe\xe9\0"),         BYTES("\xfe\xff\0\xe9"),
        BYTES("\xff\xfe\0\0\xe9\0\0\0"), BYTES("\0\0\xfe\xff\0\0\0\xe9"),
    };
    for (size_t i = 0; i < COUNT_OF(feeds); i++) {
        assert_read_with((struct reading){ 0 }, feeds[i], "é");
        assert_read_with((struct reading){ .settings.encoding = "koi8-r" }, feeds[i], "é");
    }
}

TEST(a_bad_byte_stays_in_its_row)
{
    assert_read("sku\nit\x92s\nB\n", "sku / 2:it\x92s / 3:B");
    assert_read_with((struct reading){ .settings.encoding = "windows-1252" },
                     BYTES("sku\nit\x92s\n\x81\nB\n"), "sku / 2:it’s / 3:\xff / 4:B");
    assert_read_with((struct reading){ 0 }, BYTES("\xff\xfez\0\n\0\x3d\xd8\n\0y\0"), "z / 2:\xff / 3:y");
}

TEST(keeps_a_last_letter_that_might_have_taken_an_accent)
{
    assert_read_with((struct reading){ .settings.encoding = "windows-1258" }, BYTES("sku\na"), "sku / 2:a");
}

TEST(refuses_text_that_cannot_be_decoded)
{
    assert_refused("sku,Gr\xf6\xdf\x65\nA,1\n", "on line 1 is not UTF-8 text; set `encoding`");
    assert_refused_with((struct reading){ 0 }, BYTES("\xff\xfez\0\n\0y"), "middle of a character");
}

TEST(refuses_wrong_settings)
{
    static const struct {
        struct feed_settings settings;
        const char *part;
    } cases[] = {
        { { .encoding = "klingon" }, "unknown encoding \"klingon\"" },
        { { .encoding = "latin1//IGNORE" }, "unknown encoding" },
        { { .encoding = "" }, "unknown encoding" },
        { { .delimiter = "||" }, "`delimiter` cannot be \"||\"" },
        { { .delimiter = "\"" }, "`delimiter`" },
        { { .delimiter = "" }, "`delimiter`" },
        { { .ragged = "yes" }, "`ragged` cannot be \"yes\"" },
    };
    struct error err;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(feed_settings_check(&cases[i].settings, &err));
        assert_int_equal(err.kind, ERROR_CONFIG);
        assert_mentions(err.message, cases[i].part);
    }
    assert_true(feed_settings_check(&(struct feed_settings){ .delimiter = "\t", .ragged = "reject" }, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_a_fifo_byte_by_byte),
        cmocka_unit_test(the_waiter_ends_a_silent_source),
        cmocka_unit_test(reads_standard_input),
        cmocka_unit_test(names_why_a_source_cannot_be_read),
        cmocka_unit_test(a_file_may_be_replaced_but_not_changed),
        cmocka_unit_test(stops_when_the_sink_has_enough),
        cmocka_unit_test(follows_a_byte_order_mark),
        cmocka_unit_test(a_bad_byte_stays_in_its_row),
        cmocka_unit_test(keeps_a_last_letter_that_might_have_taken_an_accent),
        cmocka_unit_test(refuses_text_that_cannot_be_decoded),
        cmocka_unit_test(refuses_wrong_settings),
    };
    return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
