/* A stand-in for a V4L2 camera at /dev/video77, loaded with LD_PRELOAD. It shows the 128x96 frame in the file $FRAME,
   in the format $FOURCC, 25 times a second. While that file is missing, the camera is unplugged. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/videodev2.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { BUFFERS = 4, BYTES = 65536 };
static int camera = -1, queued;

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    if (strcmp(path, "/dev/video77")) return openat(AT_FDCWD, path, flags, va_arg(rest, int));
    if (access(getenv("FRAME"), R_OK)) return -1;
    camera = memfd_create("camera", 0), queued = 0;
    return ftruncate(camera, BUFFERS * BYTES) ? -1 : camera;
}

static int capture(struct v4l2_buffer *buffer) {
    static char frame[BYTES];
    struct timespec now;
    usleep(40000);
    int file = openat(AT_FDCWD, getenv("FRAME"), O_RDONLY);
    if (file < 0 || !queued) return errno = ENODEV, -1;
    buffer->index = __builtin_ctz(queued);
    __atomic_and_fetch(&queued, ~(1 << buffer->index), __ATOMIC_SEQ_CST);
    buffer->bytesused = pwrite(camera, frame, read(file, frame, BYTES), buffer->index * BYTES);
    clock_gettime(CLOCK_MONOTONIC, &now);
    buffer->timestamp = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
    return close(file);
}

int ioctl(int descriptor, unsigned long request, void *argument) {
    if (descriptor != camera) return syscall(SYS_ioctl, descriptor, request, argument);
    struct v4l2_buffer *buffer = argument;
    switch ((unsigned)request) {
    case VIDIOC_QUERYCAP:
        ((struct v4l2_capability *)argument)->capabilities = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
        return 0;
    case VIDIOC_G_FMT: case VIDIOC_S_FMT:
        ((struct v4l2_format *)argument)->fmt.pix =
            (struct v4l2_pix_format){128, 96, *(unsigned *)getenv("FOURCC"), V4L2_FIELD_NONE};
        return 0;
    case VIDIOC_G_PARM:
        ((struct v4l2_streamparm *)argument)->parm.capture.timeperframe = (struct v4l2_fract){1, 25};
        return 0;
    case VIDIOC_REQBUFS: return ((struct v4l2_requestbuffers *)argument)->count = BUFFERS, 0;
    case VIDIOC_QUERYBUF: return buffer->length = BYTES, buffer->m.offset = buffer->index * BYTES, 0;
    case VIDIOC_QBUF: return __atomic_or_fetch(&queued, 1 << buffer->index, __ATOMIC_SEQ_CST), 0;
    case VIDIOC_DQBUF: return capture(buffer);
    case VIDIOC_G_INPUT: return *(int *)argument = 0;
    case VIDIOC_ENUMINPUT: case VIDIOC_STREAMON: case VIDIOC_STREAMOFF: return 0;
    }
    return errno = ENOTTY, -1;
}
