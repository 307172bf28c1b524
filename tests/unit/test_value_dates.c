/* Dates and times as people write them. */
#include "tests/unit/test_value.h"

static void dates_come_in_many_notations(void **state)
{
    (void)state;
    use_column("date");
    foreach(written, "2024-01-03", "2024-1-3", "20240103", "2024/01/03", "2024.01.03", "2024-Jan-03",
            "3 Jan 2024", "03-JAN-2024", "03JAN2024", "3. January 2024", "3rd January 2024", "Jan. 3, 2024",
            "Wednesday, January 3rd, 2024", "2024-01-03Z", "2024-01-03-05:00")
        assert_shows(written, "2024-01-03", 0);
    foreach(written, "2023-02-29", "1900-02-29", "2024-04-31", "2024-13-01", "0000-00-00", "13/13/2024",
            "31012024") assert_invalid(written, "is not a day in the calendar");
    foreach(written, "20/07/00", "3 Jan 24", "240103", "45294", "2024-01", "Jan 2024", "2024-01/03", "today",
            "2024-01-031", "2024-01-03x", "2024-01-03,", "20/07/20001", "1704240000", "12:30")
        assert_invalid(written, "`date_format`");
    assert_invalid("Thu, 3 Jan 2024", "weekday");
}

static void the_order_of_day_and_month_is_never_guessed(void **state)
{
    (void)state;
    use_column("date");
    foreach(written, "20/07/2000", "20.7.2000", "20-07-2000", "20. 7. 2000")
        assert_shows(written, "2000-07-20", EVIDENCE_DAY_FIRST);
    assert_shows("7/20/2000", "2000-07-20", EVIDENCE_MONTH_FIRST);
    assert_shows("04/04/2000", "2000-04-04", 0);
    foreach(written, "03/04/2000", "3.4.2000", "03-04-2000") assert_ambiguous(written, "`date_format`");
    assert_invalid("31/02/2000", "calendar");
    assert_int_equal(conversion.evidence, 0);
    spell(NULL, "DMY", NULL);
    assert_reads("03/04/2000", "2000-04-03");
    assert_invalid("07/20/2000", "`date_format`");
    spell(NULL, "MDY", NULL);
    assert_reads("03/04/2000", "2000-03-04");
    spell(NULL, "YMD", NULL);
    assert_invalid("20/07/2000", "`date_format`");
}

static void times_come_in_many_notations(void **state)
{
    (void)state;
    use_column("timestamptz");
    foreach(written, "2024-01-31T21:30:00Z", "2024-01-31t21:30z", "2024-01-31 21:30 UTC", "20240131T213000Z",
            "20240131213000", "2024-01-31T22:30:00+0100", "2024-01-31 22:30 CET", "2024-01-31 16:30:00 -05",
            "2024-01-31T21:30:00,000", "1/31/2024 9:30 PM", "31.01.2024, 21:30",
            "January 31, 2024 at 9:30 p.m.", "Wed, 31 Jan 2024 21:30:00 GMT", "Wed, 31 Jan 2024 16:30:00 EST",
            "31 Jan 2024 22:30 +0100 (CET)",
            "Wed Jan 31 2024 22:30:00 GMT+0100 (Central European Standard Time)")
        assert_reads(written, "2024-01-31 21:30Z");
    foreach(written, "2024-01-31 25:00", "2024-01-31 24:00:01", "2024-01-31 12:60", "2024-01-31 13:00 PM")
        assert_invalid(written, "out of range");
    foreach(written, "2024-01-31 12", "2024-01-31T", "2024-01-31 12:00 CST", "2024-01-31 12:00+16",
            "2024-01-31 12:3") assert_invalid(written, "is not a date");
    use_column("time");
    assert_reads("12:05 am", "00:05");
    assert_reads("12 PM", "12:00");
    assert_reads("9:30Z", "09:30");
    assert_invalid("09:30+01:00", "`timezone`");
    foreach(written, "2024-01-31 09:30", "9", "9.30", "930") assert_invalid(written, "is not a time of day");
}

static void assert_pattern_reads(const char *pattern, const char *written, const char *plain)
{
    spell(NULL, pattern, NULL);
    assert_reads(written, plain);
    assert_reads("2024-01-31T09:30:00Z", "2024-01-31 09:30Z");
}

static void a_pattern_may_be_in_either_style(void **state)
{
    (void)state;
    use_column("timestamptz");
    foreach(pattern, "%d/%m/%Y", "DD/MM/YYYY", "d/M/yyyy", "%d/%m/%Y %H:%M:%S", "DD/MM/YYYY HH24:MI:SS",
            "dd/MM/yyyy HH:mm:ss")
    {
        assert_pattern_reads(pattern, "3/04/2000", "2000-04-03");
        assert_pattern_reads(pattern, "03/04/2000 09:30:15.5", "2000-04-03 09:30:15.5");
        foreach(written, "04/20/2000", "20.04.2000", "03/04/00", "03/04")
            assert_invalid(written, "`date_format`");
    }
    assert_pattern_reads("MM/DD/YY h:mm A", "03/04/68 9:30 PM", "2068-03-04 21:30");
    assert_pattern_reads("%d-%b-%y", "03-Apr-69", "1969-04-03");
    assert_pattern_reads("%a %b %e %T %Z %Y", "Mon Apr  3 09:30:00 CEST 2000", "2000-04-03 07:30Z");
    assert_pattern_reads("dd.MM.yyyy'T'HH:mm:ss.SSSXXX", "03.04.2000T09:30:00.25+02:00",
                         "2000-04-03 07:30:00.25Z");
    assert_pattern_reads("DDMMYY", "030400", "2000-04-03");
    assert_invalid("11100", "`date_format`");
    assert_pattern_reads("%s", "1706693400.5", "2024-01-31 09:30:00.5Z");
    assert_pattern_reads("%s", "-1.25", "1969-12-31 23:59:58.75Z");
    assert_invalid("1706693400000", "`date_format`");
    foreach(pattern, "", "DYM", "german", "%d/%m", "%d/%d/%Y", "%d/%m/%Q", "%d/%m/%Y%", "%s %d")
        assert_bad_setting(NULL, pattern, NULL, "`date_format`");
}

static void a_pattern_for_dates_leaves_time_columns_alone(void **state)
{
    (void)state;
    use_column("time");
    spell(NULL, "DD/MM/YYYY", NULL);
    assert_reads("09:30", "09:30");
    spell(NULL, "%Hh%M", NULL);
    assert_reads("9h30", "09:30");
}

static void local_times_are_read_in_the_timezone(void **state)
{
    (void)state;
    use_column("timestamptz");
    spell(NULL, NULL, "Europe/Berlin");
    assert_reads("2024-07-01 12:00", "2024-07-01 10:00Z");
    assert_reads("2024-07-01 12:00Z", "2024-07-01 12:00Z");
    assert_reads("2024-03-31 03:00", "2024-03-31 01:00Z");
    assert_reads("2024-10-27 01:59", "2024-10-26 23:59Z");
    assert_reads("2024-10-27 03:00", "2024-10-27 02:00Z");
    assert_invalid("2024-03-31 02:00", "does not exist in `timezone`");
    assert_ambiguous("2024-10-27 02:00", "`timezone`");
    spell(NULL, NULL, "America/Havana");
    foreach(midnight_moves, "2021-03-14", "2021-11-07") assert_reads(midnight_moves, midnight_moves);
    foreach(timezone, "+05:30", "UTC+05:30", "+0530")
    {
        spell(NULL, NULL, timezone);
        assert_reads("2024-07-01 12:00", "2024-07-01 06:30Z");
    }
    foreach(timezone, "", "Europe/Berlim", "BST", "+25", "Europe", "Europe/../UTC", "localtime")
        assert_bad_setting(NULL, NULL, timezone, "`timezone`");
}

static void an_offset_or_a_time_is_never_dropped(void **state)
{
    (void)state;
    use_column("timestamp");
    assert_reads("2024-07-01T00:30+02:00", "2024-06-30 22:30");
    spell(NULL, NULL, "Europe/Berlin");
    assert_reads("2024-07-01T12:00Z", "2024-07-01 14:00");
    assert_reads("2024-03-31 02:30", "2024-03-31 02:30");
    use_column("date");
    spell(NULL, NULL, "Europe/Berlin");
    foreach(written, "2024-07-01 00:00:00", "2024-07-01T00:00:00-08:00", "2024-06-30T22:00:00Z")
        assert_reads(written, "2024-07-01");
    foreach(written, "2024-07-01 00:00:01", "2024-07-01T12:00Z", "2024-07-01 24:00")
        assert_invalid(written, "`extract`");
}

static void an_empty_tzdir_counts_as_unset(void **state)
{
    (void)state;
    struct error err;
    setenv("TZDIR", "", true);
    struct spelling *spelling = spelling_new(NULL, NULL, "Europe/Berlin", &err);
    unsetenv("TZDIR");
    assert_non_null(spelling);
    spelling_free(spelling);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dates_come_in_many_notations),
        cmocka_unit_test(the_order_of_day_and_month_is_never_guessed),
        cmocka_unit_test(times_come_in_many_notations),
        cmocka_unit_test(a_pattern_may_be_in_either_style),
        cmocka_unit_test(a_pattern_for_dates_leaves_time_columns_alone),
        cmocka_unit_test(local_times_are_read_in_the_timezone),
        cmocka_unit_test(an_empty_tzdir_counts_as_unset),
        cmocka_unit_test(an_offset_or_a_time_is_never_dropped),
    };
    return cmocka_run_group_tests(tests, connect_database, disconnect_database);
}
