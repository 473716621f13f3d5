#include "cluster/zk/subject.h"

#include "engine/base/check.h"

/* The only ones that RFC 2253 lists. */
static const char *keyword_of(const ASN1_OBJECT *type)
{
    static const struct {
        int nid;
        const char *keyword;
    } keywords[] = {
        {NID_commonName, "CN"},        {NID_countryName, "C"},
        {NID_localityName, "L"},       {NID_stateOrProvinceName, "ST"},
        {NID_organizationName, "O"},   {NID_organizationalUnitName, "OU"},
        {NID_streetAddress, "STREET"}, {NID_domainComponent, "DC"},
        {NID_userId, "UID"},
    };
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (OBJ_obj2nid(type) == keywords[i].nid)
            return keywords[i].keyword;
    return NULL;
}

static void put_dotted(struct buffer *id, const ASN1_OBJECT *type)
{
    int length = OBJ_obj2txt(NULL, 0, type, 1);
    if (length > 0)
        id->length +=
            (size_t)OBJ_obj2txt(buffer_reserve(id, (size_t)length + 1), length + 1, type, 1);
}

static bool is_padding(unsigned char byte)
{
    return byte == ' ' || byte == '\r';
}

/* False unless it is one of the string types that Java shows as text. */
static bool put_text(struct buffer *id, const ASN1_STRING *value)
{
    const unsigned long shown = B_ASN1_PRINTABLESTRING | B_ASN1_UTF8STRING | B_ASN1_T61STRING |
                                B_ASN1_IA5STRING | B_ASN1_BMPSTRING;
    unsigned char *text = NULL;
    int length = -1;
    if ((ASN1_tag2bit(ASN1_STRING_type(value)) & shown) != 0)
        length = ASN1_STRING_to_UTF8(&text, value);
    int first = 0;
    int end = length;
    while (first < end && is_padding(text[first]))
        first++;
    while (first < end && is_padding(text[end - 1]))
        end--;
    for (int i = 0; i < length; i++) {
        if (text[i] == '\0')
            buffer_printf(id, "\\00");
        else if (i < first || i >= end || strchr(",=+<>#;\"\\", text[i]) != NULL)
            buffer_printf(id, "\\%c", text[i]);
        else
            buffer_put_u8(id, text[i]);
    }
    OPENSSL_free(text);
    return length >= 0;
}

static void put_der(struct buffer *id, const ASN1_STRING *value)
{
    unsigned char *der = NULL;
    int length = i2d_ASN1_PRINTABLE(value, &der);
    buffer_put_u8(id, '#');
    for (int i = 0; i < length; i++)
        buffer_printf(id, "%02x", der[i]);
    OPENSSL_free(der);
}

static void put_attribute(struct buffer *id, const X509_NAME_ENTRY *attribute)
{
    const ASN1_OBJECT *type = X509_NAME_ENTRY_get_object(attribute);
    const ASN1_STRING *value = X509_NAME_ENTRY_get_data(attribute);
    const char *keyword = keyword_of(type);
    if (keyword != NULL)
        buffer_put(id, slice_text(keyword));
    else
        put_dotted(id, type);
    buffer_put_u8(id, '=');
    if (keyword == NULL || !put_text(id, value))
        put_der(id, value);
}

static int set_of(const X509_NAME *name, int index)
{
    return X509_NAME_ENTRY_set(X509_NAME_get_entry(name, index));
}

/* The sets of attributes go last to first, but within a set the order stays. */
void zk_put_subject(struct buffer *id, const X509 *certificate)
{
    const X509_NAME *name = X509_get_subject_name(certificate);
    for (int end = X509_NAME_entry_count(name); end > 0;) {
        int first = end - 1;
        while (first > 0 && set_of(name, first - 1) == set_of(name, first))
            first--;
        for (int i = first; i < end; i++) {
            put_attribute(id, X509_NAME_get_entry(name, i));
            if (i + 1 < end || first > 0)
                buffer_put_u8(id, i + 1 < end ? '+' : ',');
        }
        end = first;
    }
}
