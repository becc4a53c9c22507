/* The file of `watch --output`: a first frame of text that gives the version, then the stream's. */
#pragma once

#define SAVED_STREAM_KEY "ibs-stream: "
#define SAVED_STREAM_VERSION 1
