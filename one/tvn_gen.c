/* libtvn-gen.so, which onert's nnfw_codegen loads for the target "tvn-gen". It hands both paths to
 * the program trinity-codegen, which does the work.
 *
 * onert loads it into a new link namespace for each compilation. With libstdc++ it could not be
 * unloaded from there, and a process would soon run out of thread-local storage, so it is in C. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))
#define PROGRAM "trinity-cuse/trinity-codegen"

/* A C++ object of onert's interface ICodegen: it starts with the address of its virtual functions.
 */
struct codegen {
  const struct codegen_functions* functions;
};

struct codegen_functions {
  void (*destructors[2])(struct codegen* self); /* onert calls neither */
  int (*generate)(struct codegen* self, const char* input, const char* output);
};

static const struct codegen generator;

/* Returns 0 or an errno. The program's path counts from this library's, so that an installation can
 * be moved. */
static int start_compiler(const char* input, const char* output, pid_t* child) {
  Dl_info library;
  char folder[PATH_MAX];
  char program[sizeof folder + sizeof PROGRAM];
  if (dladdr(&generator, &library) == 0) return ENOENT;
  if (realpath(library.dli_fname, folder) == NULL) return errno;
  *strrchr(folder, '/') = '\0';
  snprintf(program, sizeof program, "%s/%s", folder, PROGRAM);
  char* const arguments[] = {program, "--", (char*)input, (char*)output, NULL};
  return posix_spawn(child, program, NULL, NULL, arguments, environ);
}

static int are_two_files(const char* input, const char* output) {
  struct stat first;
  struct stat second;
  return stat(input, &first) == 0 && stat(output, &second) == 0 &&
         (first.st_dev != second.st_dev || first.st_ino != second.st_ino);
}

static int generate(struct codegen* self, const char* input, const char* output) {
  (void)self;
  pid_t child = 0;
  const int error = start_compiler(input, output, &child);
  if (error != 0) {
    fprintf(stderr, "libtvn-gen: cannot start trinity-codegen: %s\n", strerror(error));
    /* onert ignores our result, and would run an older file as if it were new. */
    if (are_two_files(input, output)) unlink(output);
    return -1;
  }
  int status = 0;
  /* If the application reaps its children itself, only the file shows how this one ended. */
  if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) return access(output, F_OK);
  return WIFEXITED(status) && WEXITSTATUS(status) == 0 ? 0 : -1;
}

static const struct codegen_functions functions = {.generate = generate};
static const struct codegen generator = {&functions};

/* The object has no state, so all callers share one. */
EXPORTED const struct codegen* create_codegen(void) { return &generator; }
EXPORTED void destroy_codegen(const struct codegen* self) { (void)self; }
