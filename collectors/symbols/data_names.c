#include <string.h>

#include "collectors/symbols/symbolizer_private.h"

/* No record tells that a library was unloaded, but one may tell what took its place. */
static bool is_replaced(struct inquiry *inquiry, const struct mapping *code,
                        const struct place *place)
{
    const struct segment *segment = code_file_segment(place->object->file, place->address);
    const struct mapping *there =
        inquiry_find_mapping(inquiry, place->bias + segment->address, MAPPING_DATA, false);

    return segment->file_size && there && there->from_ns > code->from_ns &&
           strcmp(there->file->path, code->file->path) != 0;
}

static bool name_global(struct inquiry *inquiry, uint64_t address, struct sample_names *names)
{
    struct place place;
    const struct mapping *code = inquiry_find_image(inquiry, address, &place);

    if (!code || is_replaced(inquiry, code, &place))
        return false;

    const struct known_name *name = inquiry_ask(inquiry, place.object, QUERY_DATA, place.address);

    names->mapping = code->file->path;
    names->data = name && *name->text ? name->text : names->mapping;
    names->data_caveat = name ? NULL : CAVEAT_BUSY;
    return true;
}

void name_data(struct inquiry *inquiry, struct sample_names *names)
{
    uint64_t address = inquiry->sample->data_address;

    names->data = NAME_UNKNOWN;
    if (!address) {
        names->data_caveat = CAVEAT_NO_DATA_ADDRESS;
    } else if (address >> 63) {
        names->data = names->mapping = NAME_KERNEL;
    } else if (!name_global(inquiry, address, names)) {
        const struct mapping *mapping = inquiry_find_mapping(inquiry, address, MAPPING_DATA, false);

        if (!mapping)
            mapping = inquiry_find_mapping(inquiry, address, MAPPING_CODE, false);
        if (!mapping)
            mapping = inquiry_find_mapping(inquiry, address, MAPPING_DATA, true);
        if (mapping)
            names->data = names->mapping =
                mapping->file->path[0] ? mapping->file->path : "[anonymous]";
        else
            names->data_caveat = inquiry->is_complete ? CAVEAT_UNMAPPED : CAVEAT_BUSY;
    }
}
