#' Run your own kernel
#'
#' Compiles a kernel in OpenCL C and returns it as an R function. The same source runs on OpenCL and
#' CUDA devices, and needs no compiler but the one that the device already uses. Compiled kernels
#' are kept on disk for later sessions. The device `"cpu"` runs none.
#'
#' **Bounds are the author's job.** Nothing checks a kernel's indices. One that goes beyond an array
#' can damage other arrays. On a GPU it can also put the device out of use until R is restarted, and
#' on an OpenCL CPU driver, where it runs inside R's process, it can crash R. Windows resets a
#' display's GPU when a kernel runs for two seconds.
#'
#' @section Calling a kernel:
#' The function's arguments are the kernel's, by name or position, followed by `.global` and
#' `.local`.
#'
#' * A **value** takes one R number, or two for an `int2`, and so on.
#' * A **pointer** takes an R vector or a [gpu_array()], converted to the declared type: `double`,
#'   `float`, `int`, `long`, `uint` or `ulong` from numbers, and `char` or `uchar` from raw vectors.
#'   Numbers that a whole type cannot hold are an error. In an `int`, `NA` is `INT_MIN`. A pointer
#'   to `float4` or `float3` takes four numbers for each element.
#' * A pointer that is not `const` or `__constant` is an **output**. The kernel gets a copy of the
#'   argument, so your own arrays never change. Each output comes back as it was given, an R vector
#'   or a device array, with the declared type. `uint`, `long` and `ulong` come back as doubles,
#'   with a warning beyond 2^53. One output is returned alone, and several as a named list.
#' * A `__local` pointer takes the number of elements for each work-group.
#' * `.global` is the number of work-items along up to three axes, each below 2^31 - 1023. The
#'   default is the length of the first output. No work-item beyond it runs.
#' * `.local` is the size of a work-group. The default is the kernel's `reqd_work_group_size`, or
#'   else up to 256 work-items. With `.local` or barriers, `.global` must be a multiple of the size.
#'
#' The kernel runs on the device of the device arrays among its arguments, or else on the one that
#' it was made on.
#'
#' @section The portable subset:
#' R reads the kernel's head without a preprocessor. So the head cannot come from a macro,
#' `reqd_work_group_size` takes plain numbers, and `#include` is refused. An `#if` can choose the
#' head or a parameter's type only by 0, 1, `cl_khr_fp64` or a name that the source has defined.
#'
#' Otherwise an OpenCL device takes whatever its driver does. These parts of OpenCL C 1.2 also run
#' on CUDA:
#'
#' * C's statements, helper functions, structs, typedefs and macros, as far as C++17 has them too:
#'   no `{.a = 1}`, and no conversion from `void*` or to an `enum` without a cast. `##` cannot paste
#'   `long`.
#' * The address spaces `__global`, `__constant`, `__local` and `__private`. Write `__local` in the
#'   variable's own declaration, not in a typedef or macro, and declare pointers apart from arrays.
#' * The work-item functions, such as `get_global_id()`; `barrier()` and the memory fences; the
#'   `atomic_` functions, and the `atom_` ones for 64 bits.
#' * The scalar types but `half`, and vectors of 2, 3 and 4: literals such as `(int2)(a, b)`,
#'   operators but `?:`, `vload` and `vstore`. Components such as `v.x` and `v.s0` can be assigned
#'   to, but several at once, such as `v.xy` and `v.lo`, can only be read, and not if a struct has a
#'   member of that name.
#' * `convert_` without a suffix, and `as_`.
#' * The mathematical, common, geometric, relational and integer functions, such as `rootn()`,
#'   `mix()`, `dot()`, `isless()` and `mul_hi()`, and the constants, such as `M_PI` and `INT_MAX`.
#'   Left out are `upsample()` and those that saturate. Those with a second result, such as
#'   `sincos()`, take scalars alone.
#'
#' On CUDA the rest, such as images, `float8` and asynchronous copies, is a compile error that names
#' it. Keep the count of a shift below the type's width, since only OpenCL wraps it. On both,
#' `a * b + c` rounds twice, as in R: write `fma(a, b, c)` for the faster single step.
#'
#' @section Random numbers:
#' Every kernel can call the generator of [gpu_runif()]. It has no state: a number depends on a seed
#' and an index alone. Give each draw an index of its own.
#'
#' ```c
#' double gpu_runif(ulong seed, ulong index);
#' double gpu_rnorm(ulong seed, ulong index);
#' float gpu_runif_float(ulong seed, ulong index);
#' float gpu_rnorm_float(ulong seed, ulong index);
#' uint4 gpu_philox(uint4 counter, uint2 key);
#' ```
#'
#' With `sample.int(2^51, 1)` as the seed, the indices from 0 give the values that `gpu_runif()` or
#' `gpu_rnorm()` would have given in its place.
#'
#' @param source OpenCL C, as one string or as lines.
#' @param name The kernel to call, if `source` has several.
#' @param device An id from [gpu_devices()], which is then the only device that the kernel runs on.
#'   By default it is made on [gpu_device()].
#' @return A function of class `gpu_kernel`. It can be saved, or sent to a cluster's workers.
#' @seealso [gpu_profile()] to time kernels, and [gpu_runif()] for an example with random numbers.
#' @export
#' @example inst/examples/kernel.R
gpu_kernel <- function(source, name = NULL, device = NULL) {
  if (missing(source)) stop_input("`source` is missing.")
  if (!is.character(source) || length(source) == 0 || anyNA(source) || !all(validEnc(source))) {
    stop_must_be("source", "OpenCL C as text", source)
  }
  if (!is.null(name) && !is_one_string(name)) stop_must_be("name", "one string", name)
  check_device(device)
  kernel <- list2env(parent = emptyenv(), list(
    source = paste(enc2utf8(source), collapse = "\n"), name = name, device = device,
    home = cpp_choose_device(device, list()), builds = list()
  ))
  build_kernel(kernel, kernel$home)
  kernel$at_home <- kernel$builds[[kernel$home]]
  kernel_function(kernel, kernel$parameters$name)
}

# Keeps the build in `kernel`.
build_kernel <- function(kernel, device) {
  tokens <- without_dead_branches(
    tokenise(kernel$source), has_doubles = cpp_has_doubles(device)
  )
  # The disk cache would not see a change in the file.
  if (any(tokens$text == "#" & shifted(tokens$text, 1) == "include")) {
    stop_input("`source` cannot have `#include`. Put the file's text in front of it.")
  }
  # Some compilers take these and others do not, and drivers then lose the kernel.
  odd <- grep(r"{^[^"']*([$]|[^\x00-\x7F])}", tokens$text, perl = TRUE, value = TRUE)
  if (length(odd) > 0) {
    stop_input(
      "A name in `source` can have only ASCII letters, digits and `_`, but there is ",
      name_list(unique(odd)), "."
    )
  }
  compile <- function(signature) {
    text <- (if (startsWith(device, "cuda")) cuda_source else opencl_source)(tokens, signature)
    with_users_line_numbers(text$lines, cpp_build_kernel(
      device, signature$name %||% "", paste(text$lines, collapse = "\n"), text$entry %||% "",
      isTRUE(signature$has_barriers), any(tokens$text %in% c("for", "while", "goto")),
      signature$parameters %||% list(), signature$group
    ))
  }
  # If the source has an error, the compiler says it best.
  signature <- withCallingHandlers(
    read_signature(tokens, kernel$name), gpubase_input_error = function(error) compile(NULL)
  )
  kernel$builds[[device]] <- compile(signature)
  kernel$name <- signature$name
  kernel$parameters <- signature$parameters
}

# Every closure on the way would add a tenth to a launch, so the body calls the core itself. It
# holds `missing` and `list` as values, since parameters may have those names.
kernel_function <- function(kernel, names) {
  symbols <- lapply(names, as.name)
  formals <- setNames(rep(as.list(formals(identity)), length(names) + 1), c(names, "..."))
  missing_tests <- lapply(symbols, function(symbol) as.call(list(missing, symbol)))
  is_wrong <- Reduce(function(a, b) call("||", a, b), missing_tests, quote(...length()))
  arguments <- as.call(c(list, symbols))
  body <- bquote({
    if (.(is_wrong)) refuse_arguments(.kernel, .(as.call(c(c, missing_tests))), ...names())
    .outputs <- .Call(`_gpubase_cpp_launch`, .kernel$at_home, .(arguments), .global, .local)
    if (.(is.null)(.outputs)) .outputs <- launch_anew(.kernel, .(arguments), .global, .local)
    .(if (any(kernel$parameters$role == "output")) quote(.outputs) else quote(invisible()))
  })
  enclosure <- list2env(list(.kernel = kernel), parent = topenv())
  structure(
    as.function(c(formals, list(.global = NULL, .local = NULL), body), enclosure),
    class = c("gpu_kernel", "function")
  )
}

# For arrays on another device, and for a kernel that was read from a file.
launch_anew <- function(kernel, arguments, global, local) {
  arrays <- Filter(is_gpu_array, arguments)
  if (length(arrays) == 0 && !kernel$home %in% gpu_devices()$id) kernel$home <- cpp_default_device()
  device <- cpp_choose_device(kernel$device %||% if (length(arrays) == 0) kernel$home, arrays)
  outputs <- cpp_launch(kernel$builds[[device]], arguments, global, local)
  if (is.null(outputs)) build_kernel(kernel, device)
  kernel$at_home <- kernel$builds[[kernel$home]]
  outputs %||% cpp_launch(kernel$builds[[device]], arguments, global, local)
}

refuse_arguments <- function(kernel, is_missing, extra_names) {
  names <- kernel$parameters$name
  unknown <- setdiff(extra_names, c("", NA))
  problem <- if (length(unknown) > 0) {
    paste("There is no argument", name_list(unknown))
  } else if (any(is_missing)) {
    paste(name_list(names[is_missing]), if (sum(is_missing) == 1) "is missing" else "are missing")
  } else {
    "There are too many arguments"
  }
  takes <- if (length(names) > 0) name_list(names, length(names)) else "none"
  stop_input(problem, ". Kernel `", kernel$name, "` takes ", takes, ".")
}

#' @export
print.gpu_kernel <- function(x, ...) {
  kernel <- environment(x)$.kernel
  parameters <- kernel$parameters
  cat("<gpu_kernel ", kernel$name, " on ", kernel$home, ">\n", sep = "")
  writeLines(sprintf(
    "  %s  %s  %s", format(parameters$name), format(declared_types(parameters)), parameters$role
  ))
  invisible(x)
}
