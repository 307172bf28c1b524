/* Numbers as people write them. */
#include "tests/unit/test_value.h"

static void a_number_can_settle_its_own_decimal_mark(void **state)
{
    (void)state;
    use_column("numeric");
    assert_shows("4,20", "4.20", EVIDENCE_DECIMAL_COMMA);
    assert_shows("1.234,5", "1234.5", EVIDENCE_DECIMAL_COMMA);
    assert_shows("1.234.567", "1234567", EVIDENCE_DECIMAL_COMMA);
    assert_shows("1 234,567", "1234.567", EVIDENCE_DECIMAL_COMMA);
    assert_shows(",125", "0.125", EVIDENCE_DECIMAL_COMMA);
    assert_shows("1.234,-", "1234", EVIDENCE_DECIMAL_COMMA);
    assert_shows("0.125", "0.125", EVIDENCE_DECIMAL_POINT);
    assert_shows("1234.567", "1234.567", EVIDENCE_DECIMAL_POINT);
    assert_shows("1,234.567", "1234.567", EVIDENCE_DECIMAL_POINT);
    assert_shows("12,34,567", "1234567", EVIDENCE_DECIMAL_POINT);
    assert_shows("1.234e2", "123.4", EVIDENCE_DECIMAL_POINT);
    foreach(written, "1234", "1 234", "1\u00a0234", "1\u202f234", "1'234", "1\u2019234", "+001234")
        assert_shows(written, "1234", 0);
}

static void one_mark_before_three_digits_needs_the_setting(void **state)
{
    (void)state;
    foreach(type, "integer", "real", "numeric")
    {
        use_column(type);
        foreach(written, "1.234", "1,234", "-123,000", "$1,000", "1.000 EUR")
            assert_ambiguous(written, "`decimal`");
    }
    spell(".", NULL, NULL);
    assert_reads("1.234", "1.234");
    assert_reads("1,234", "1234");
    assert_invalid("4,20", "`decimal`");
    spell(",", NULL, NULL);
    assert_reads("1.234", "1234");
    assert_reads("1,234", "1.234");
    foreach(written, "4.20", "0.125", "1,234.5", "1.234e2") assert_invalid(written, "`decimal`");
    assert_bad_setting(";", NULL, NULL, "`decimal`");
}

static void only_one_sided_evidence_amounts_to_a_setting(void **state)
{
    (void)state;
    assert_string_equal(evidence_decimal(EVIDENCE_DECIMAL_POINT | EVIDENCE_DAY_FIRST), ".");
    assert_string_equal(evidence_decimal(EVIDENCE_DECIMAL_COMMA), ",");
    assert_null(evidence_decimal(EVIDENCE_DECIMAL_POINT | EVIDENCE_DECIMAL_COMMA));
    assert_null(evidence_decimal(0));
    assert_string_equal(evidence_date_format(EVIDENCE_DAY_FIRST | EVIDENCE_DECIMAL_POINT), "DMY");
    assert_string_equal(evidence_date_format(EVIDENCE_MONTH_FIRST), "MDY");
    assert_null(evidence_date_format(EVIDENCE_DAY_FIRST | EVIDENCE_MONTH_FIRST));
}

static void signs_and_currencies_may_surround_a_number(void **state)
{
    (void)state;
    use_column("numeric(10,2)");
    foreach(written, "12,50руб", "12,50 руб.", "12,50 грн", "12,50 Ft", "Rp 12,50", "Rp.12,50", "$12.50",
            "12,50 €", "12,50\u00a0€", "12.50EUR", "USD 12.50", "R$ 12,50", "12,50 zł", "Fr. 12.50", "₹12.5",
            "1.25E+1") assert_reads(written, "12.50");
    foreach(written, "'-12.50", "\u221212.50", "-$12.50", "$-12.50", "(12.50)", "($12.50)", "$ (12.50)",
            "(12,50) €", "12.50-") assert_reads(written, "-12.50");
    assert_reads("CHF 12.-", "12");
}

static void anything_else_is_not_a_number(void **state)
{
    (void)state;
    use_column("numeric");
    foreach(written, "call us", "-", ".", "€", "12 kg", "12 PCS", "99¢", "50 Rp.", "'12'", "'", "15%",
            "$12 EUR", "--1", "(-1)", "(1", "1)", "-1-", "1-2", "1e", "1e5.5", "0x10", "1_000", "NaN",
            "Infinity", "1,2,3", "1.23.456", "12 34", "1,234,56", "1234,567,890", "123,45,678", "1 234'567",
            "1,234.567,8", "0,123,456", "1.5 000") assert_invalid(written, "is not a number");
}

static void an_integer_loses_nothing(void **state)
{
    (void)state;
    use_column("bigint");
    foreach(written, "12.0", "12,00", "1.2e1", "120e-1", "12.000000000000000000000000",
            "000000000000000000000012") assert_reads(written, "12");
    assert_reads("1e3", "1000");
    assert_reads("-0.0", "0");
    assert_reads("4.006381333931E+12", "4006381333931");
    foreach(written, "12.5", "0,01", "1e-1", "12.000000000000000000000001")
        assert_invalid(written, "is not a whole number");
    foreach(written, "4.00638E+12", "4,00638E+12", "4E+12") assert_invalid(written, "lost digits");
    foreach(written, "9223372036854775808", "-9223372036854775809", "18446744073709551617")
        assert_invalid(written, "is out of range");
}

static void booleans_come_in_many_words(void **state)
{
    (void)state;
    use_column("boolean");
    foreach(written, "true", "T", "Yes", "y", "ON", "1", "ja", "WAHR", "oui", "Vrai", "si", "SÍ", "verdadero")
        assert_reads(written, "true");
    foreach(written, "FALSE", "f", "no", "N", "off", "0", "Nein", "falsch", "non", "FAUX", "NÃO")
        assert_reads(written, "false");
    foreach(written, "2", "-1", "tr", "truest", "o", "in stock", "a value longer than any word")
        assert_invalid(written, "is not a boolean");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_number_can_settle_its_own_decimal_mark),
        cmocka_unit_test(one_mark_before_three_digits_needs_the_setting),
        cmocka_unit_test(only_one_sided_evidence_amounts_to_a_setting),
        cmocka_unit_test(signs_and_currencies_may_surround_a_number),
        cmocka_unit_test(anything_else_is_not_a_number),
        cmocka_unit_test(an_integer_loses_nothing),
        cmocka_unit_test(booleans_come_in_many_words),
    };
    return cmocka_run_group_tests(tests, connect_database, disconnect_database);
}
