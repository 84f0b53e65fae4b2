#include "derive/import/allowlist.h"

#include "common/macros.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

static const char PUBLIC_ARCHIVES_ALIAS[] = "public-archives";
static const char *const PUBLIC_ARCHIVES[] = {
    /* Virgo and other simulations */
    "virgodb.dur.ac.uk", "galaxy-catalogue.dur.ac.uk", "gavo.mpa-garching.mpg.de",
    "tng-project.org", "*.tng-project.org", "illustris-project.org", "*.illustris-project.org",
    "cosmosim.org", "www.cosmosim.org",
    /* TAP services */
    "tapvizier.cds.unistra.fr", "tapvizier.u-strasbg.fr", "simbad.cds.unistra.fr",
    "gea.esac.esa.int", "irsa.ipac.caltech.edu", "ned.ipac.caltech.edu", "heasarc.gsfc.nasa.gov",
    "datalab.noirlab.edu", "dc.g-vo.org", "archive.eso.org",
    /* File servers */
    "cdsarc.cds.unistra.fr", "data.sdss.org", "data.desi.lbl.gov"};

static bool is_token_equal(const char *token, size_t length, const char *text)
{
    return strlen(text) == length && strncasecmp(token, text, length) == 0;
}

static bool is_matching_entry(const char *entry, size_t length, const char *host, const char *port)
{
    const char *colon = memrchr(entry, ':', length);
    if (colon && entry[length - 1] != ']') {
        if (!is_token_equal(colon + 1, entry + length - colon - 1, port))
            return false;
        length = colon - entry;
    }
    if (strncmp(entry, "*.", 2) == 0 && strlen(host) >= length)
        return is_token_equal(entry + 1, length - 1, host + strlen(host) - (length - 1));
    return is_token_equal(entry, length, host);
}

static bool is_public_archive(const char *host, const char *port)
{
    for (size_t i = 0; i < ARRAY_SIZE(PUBLIC_ARCHIVES); i++)
        if (is_matching_entry(PUBLIC_ARCHIVES[i], strlen(PUBLIC_ARCHIVES[i]), host, port))
            return true;
    return false;
}

bool import_is_host_allowed(const char *allowlist, const char *host, const char *port)
{
    while (*(allowlist += strspn(allowlist, " ,"))) {
        size_t length = strcspn(allowlist, " ,");
        if (is_token_equal(allowlist, length, PUBLIC_ARCHIVES_ALIAS)
                ? is_public_archive(host, port)
                : is_matching_entry(allowlist, length, host, port))
            return true;
        allowlist += length;
    }
    return false;
}

static bool is_public_ipv4(uint32_t address)
{
    static const struct {
        uint8_t first_octet, second_octet;
        unsigned prefix_length;
    } RESERVED_NETWORKS[] = {{0, 0, 8},      {10, 0, 8},    {100, 64, 10}, {127, 0, 8},
                             {169, 254, 16}, {172, 16, 12}, {192, 0, 24},  {192, 168, 16},
                             {198, 18, 15},  {224, 0, 3}};
    for (size_t i = 0; i < ARRAY_SIZE(RESERVED_NETWORKS); i++) {
        uint32_t network = (uint32_t)RESERVED_NETWORKS[i].first_octet << 24 |
                           (uint32_t)RESERVED_NETWORKS[i].second_octet << 16;
        if ((address ^ network) >> (32 - RESERVED_NETWORKS[i].prefix_length) == 0)
            return false;
    }
    return true;
}

/* Accepts global unicast (2000::/3) except 6to4 (2002::/16), which can embed any IPv4 address. */
static bool is_public_ipv6(const uint8_t *bytes)
{
    return bytes[0] >> 5 == 1 && !(bytes[0] == 0x20 && bytes[1] == 0x02);
}

bool import_is_address_allowed(const char *allowlist, const struct sockaddr *address,
                               char text[IMPORT_ADDRESS_TEXT_SIZE])
{
    char ipv6_text[INET6_ADDRSTRLEN] = "", port[8];
    bool is_public;
    if (address->sa_family == AF_INET) {
        const struct sockaddr_in *ipv4 = (const struct sockaddr_in *)address;
        inet_ntop(AF_INET, &ipv4->sin_addr, text, IMPORT_ADDRESS_TEXT_SIZE);
        snprintf(port, sizeof port, "%u", ntohs(ipv4->sin_port));
        is_public = is_public_ipv4(ntohl(ipv4->sin_addr.s_addr));
    } else {
        const struct sockaddr_in6 *ipv6 = (const struct sockaddr_in6 *)address;
        inet_ntop(AF_INET6, &ipv6->sin6_addr, ipv6_text, sizeof ipv6_text);
        snprintf(text, IMPORT_ADDRESS_TEXT_SIZE, "[%s]", ipv6_text);
        snprintf(port, sizeof port, "%u", ntohs(ipv6->sin6_port));
        is_public = is_public_ipv6(ipv6->sin6_addr.s6_addr);
    }
    return is_public || import_is_host_allowed(allowlist, text, port);
}
