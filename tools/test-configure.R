# Runs configure against mock folder trees.
# usage: Rscript tools/test-configure.R    in the project's root
library(testthat)
local_edition(3)

touch <- function(root, paths) {
  for (path in file.path(root, paths)) {
    dir.create(dirname(path), recursive = TRUE, showWarnings = FALSE)
    file.create(path)
  }
}

script <- function(root, path, ...) {
  touch(root, path)
  writeLines(c("#!/bin/sh", ...), file.path(root, path))
  Sys.chmod(file.path(root, path), "755")
}

# `files` exist in the mock machine, and ROOT in `arguments`, `env` and the result stands for it.
configure <- function(files = character(), system = "Linux", arguments = character(),
                      env = character(), compiler = "mock-g++", tools = "bin", prepare = identity) {
  root <- file.path(withr::local_tempdir(), "a machine")
  package <- file.path(root, "the package")
  touch(root, files)
  touch(package, c(
    paste0("src/", c("r_a", "array/b", "backend/cuda/c", "backend/opencl/d"), ".cpp"),
    "src/array/b.h", "inst/kernels/array/random.cl"
  ))
  file.copy(c("configure", "configure.win", "cleanup", "Makevars.in"), package)
  script(root, "bin/uname", paste("[ $1 = -s ] && echo", system, "|| echo x86_64"))
  script(root, "R/bin/R", paste("echo", compiler))
  script(root, file.path(tools, "mock-g++"), "echo 'g++ 14.2'; echo more")
  prepare(root)
  env <- c(
    env, GPUBASE_CONFIGURE_ROOT = "ROOT", R_HOME = "ROOT/R", SYSTEMROOT = "ROOT\\Windows",
    PROGRAMFILES = "ROOT\\Program Files", PATH = paste0("ROOT/bin:ROOT/", tools, ":/usr/bin:/bin")
  )
  real <- function(text) gsub("ROOT", root, text, fixed = TRUE)
  entry <- if (grepl("NT", system)) "configure.win" else "configure"
  run <- processx::run(
    "/bin/sh", c(entry, real(arguments)), FALSE, package,
    env = setNames(real(env), names(env)), stderr_to_stdout = TRUE
  )
  read <- function(name) if (run$status == 0) readLines(file.path(package, "src", name))
  macros <- grep("^#define", read("build_config.h"), value = TRUE)
  values <- lapply(sub("^#define \\w+ ", "", macros), str2lang)
  names(values) <- tolower(sub("^#define GPUBASE_(\\w+) .*", "\\1", macros))
  mock <- function(text) gsub(root, "ROOT", text, fixed = TRUE, useBytes = TRUE)
  list(
    status = run$status, output = mock(run$stdout),
    makevars = paste(read("Makevars"), collapse = "\n"),
    units = sapply(dir(file.path(package, "src", "units")), function(name) {
      toString(sub('#include "(.*)"', "\\1", read(file.path("units", name))))
    }),
    built = c(values$with_cuda, values$with_opencl), folder = mock(values$cuda_folder),
    is_fixed = values$cuda_folder_is_fixed
  )
}

expect_says <- function(run, ..., status = 0L) {
  expect_identical(run$status, status, info = run$output)
  for (text in c(...)) expect_match(run$output, text, fixed = TRUE)
}

windows <- "MINGW64_NT-10.0-22631"
toolkits <- "Program Files/NVIDIA GPU Computing Toolkit/CUDA/"
system32 <- c("Windows/System32/nvcuda.dll", "Windows/System32/OpenCL.dll")
driver <- "usr/lib/x86_64-linux-gnu/libcuda.so.1"
loader <- "usr/lib64/libOpenCL.so.1"
toolkit <- "usr/local/cuda/lib64/libnvrtc.so.12"

test_that("auto picks from what is there, and always builds every back end", {
  cases <- list(
    "the CPU, because neither" = NULL, "the CPU, because neither" = c(driver),
    "the CPU, because neither" = toolkit, "OpenCL, because there is a loader" = c(loader, toolkit),
    "OpenCL, because there is no toolkit. For CUDA, install" = c(loader, driver),
    "CUDA, because" = c(driver, toolkit), "CUDA, because" = c(driver, toolkit, loader)
  )
  for (k in seq_along(cases)) {
    run <- configure(as.character(cases[[k]]))
    expect_says(run, names(cases)[[k]], "Linux x86_64", "g++ 14.2\n")
    expect_identical(run$built, c(1, 1))
    expect_identical(run$folder, if (toolkit %in% cases[[k]]) "ROOT/usr/local/cuda/lib64" else "")
  }
  expect_match(run$makevars, "OBJECTS = units/array.o units/backend-cuda.o units/backend-opencl.o")
  expect_match(run$makevars, "HEADERS = build_config.h array/b.h .*random.cl")
  expect_match(run$makevars, "$(BLAS_LIBS) $(FLIBS) -pthread  -ldl", fixed = TRUE)
})

test_that("sources are compiled together, unless they have macros", {
  run <- configure(prepare = function(root) {
    sources <- file.path(root, "the package", "src")
    touch(sources, c("array/e.cpp", "r_a_f.cpp", "r_b_g.cpp"))
    writeLines("#define SOMETHING", file.path(sources, "array", "h.cpp"))
  })
  expect_mapequal(run$units, c(
    array.cc = "array/b.cpp, array/e.cpp", `array-h.cc` = "array/h.cpp",
    `backend-cuda.cc` = "backend/cuda/c.cpp", `backend-opencl.cc` = "backend/opencl/d.cpp",
    r_a.cc = "r_a.cpp, r_a_f.cpp", r_b.cc = "r_b_g.cpp"
  ))
})

test_that("Linux's libraries are found wherever the system keeps them", {
  expect_says(configure(c("usr/lib/wsl/lib/libcuda.so.1", toolkit)), "CUDA, because")
  on_path <- configure("my libs/libOpenCL.so.1", env = c(LD_LIBRARY_PATH = "/none:ROOT/my libs"))
  expect_says(on_path, "OpenCL loader  ROOT/my libs/libOpenCL.so.1")
  cached <- configure("odd/libOpenCL.so.1", prepare = function(root) {
    script(
      root, "sbin/ldconfig",
      sprintf("echo '\tlibOpenCL.so.1 (libc6) => %s/odd/libOpenCL.so.1'", root)
    )
  })
  expect_says(cached, "OpenCL loader  ROOT/odd/")
  for (file in c("usr/lib/x86_64-linux-gnu/libnvrtc.so.11.2", "opt/cuda/lib/libnvrtc.so.13")) {
    expect_identical(configure(file)$folder, file.path("ROOT", dirname(file)))
  }
  several <- paste0(
    "usr/local/cuda-", c("11.8", "12.9", "12.10"), "/lib64/libnvrtc.so.", c(11.2, 12, 12)
  )
  expect_identical(configure(several)$folder, "ROOT/usr/local/cuda-12.10/lib64")
})

test_that("Windows has its toolkits, drivers and Rtools found", {
  layouts <- paste0(toolkits, c(
    "v11.8/bin/nvrtc64_112_0.dll", "v12.6/bin/nvrtc64_120_0.dll", "v13.0/bin/x64/nvrtc64_130_0.dll"
  ))
  for (k in 1:3) {
    run <- configure(c(system32, layouts[1:k]), windows, tools = "rtools45/bin")
    expect_says(run, "Windows", "g++ 14.2, Rtools45", "CUDA, because", paste("version", 10 + k))
    expect_identical(run$folder, file.path("ROOT", dirname(layouts[[k]])))
    expect_false(grepl("-ldl", run$makevars))
  }
  older <- c(CUDA_PATH = paste0("ROOT\\", chartr("/", "\\", toolkits), "v12.6"))
  expect_says(configure(layouts, windows, env = older), "version 12", "from CUDA_PATH")
  expect_says(configure(layouts, windows, env = c(CUDA_PATH = "ROOT\\gone")), "version 13")
  too_old <- paste0(toolkits, "v11.0/bin/nvrtc64_110_0.dll")
  expect_says(
    configure(c(system32, too_old), windows), "OpenCL, because there is no toolkit", "no Rtools"
  )
  radeon <- configure(c(system32[[2]], "tools/x"), windows, env = c(RTOOLS44_HOME = "ROOT\\tools"))
  expect_says(radeon, "OpenCL, because there is a loader", "Rtools44")
  expect_says(configure(system = windows), "install the graphics driver")
  native <- configure(
    layouts, windows, prepare = function(root) script(root, "bin/cygpath", "echo C:/x")
  )
  expect_identical(native$folder, "C:/x")
})

test_that("Windows gets the AVX loops if its assembler can make their moves unaligned", {
  expect_match(configure(system = windows)$makevars, "PKG_CXXFLAGS.*-DGPUBASE_UNALIGNED_MOVES")
  older <- configure(system = windows, prepare = function(root) {
    script(root, "bin/mock-g++", "[ $1 = --version ] && echo 'g++ 10.3'")
  })
  expect_says(older, "g++ 10.3")
  expect_false(grepl("unaligned", paste(older$makevars, configure()$makevars), ignore.case = TRUE))
})

test_that("macOS has OpenCL, no CUDA, and a least version", {
  framework <- "System/Library/Frameworks/OpenCL.framework/x"
  run <- configure(
    c(framework, toolkit), "Darwin", compiler = "mock-g++ -mmacosx-version-min=10.13"
  )
  expect_says(run, "macOS", "OpenCL, because", "CUDA Toolkit   not found")
  expect_match(run$makevars, "PKG_CXXFLAGS.*-mmacosx-version-min=10.15")
  expect_match(run$makevars, "$(BLAS_LIBS) -pthread", fixed = TRUE)
  expect_false(grepl("macosx", configure(framework, "Darwin")$makevars))
  expect_says(
    configure(framework, "Darwin", "--with-backend=cuda"), "no CUDA for macOS", status = 1L
  )
  expect_says(configure(system = "FreeBSD"), "FreeBSD")
})

test_that("a back end can be chosen by an argument, which beats the variable", {
  all <- c(driver, loader, toolkit)
  expected <- list(auto = c(1, 1), cuda = c(1, 0), opencl = c(0, 1), cpu = c(0, 0))
  for (name in names(expected)) {
    by_argument <- configure(
      all, "Linux", paste0("--with-backend=", name), c(GPUBASE_BACKEND = "cpu")
    )
    expect_identical(by_argument$built, expected[[name]])
    has_objects <- vapply(c("-cuda.o", "-opencl.o"), grepl, NA, by_argument$makevars)
    expect_identical(as.double(has_objects), expected[[name]])
    expect_identical(configure(all, env = c(GPUBASE_BACKEND = name)), by_argument)
  }
  expect_says(configure(toolkit, arguments = "--with-backend=cuda"), "will need NVIDIA's driver")
  expect_says(configure(arguments = c("--with-other=a", "b")), "ignoring --with-other=a")
})

test_that("a toolkit can be chosen, whatever its folder is called", {
  for (name in c("my cuda 12", "a\"b'c\\d $(false) `false` %s|&;*", "\u00e9t\u00e9")) {
    files <- c(toolkit, file.path(name, "lib/libnvrtc.so.11.2"))
    folder <- file.path("ROOT", name)
    by_argument <- configure(files, "Linux", paste0("--with-cuda=", folder), c(CUDA_HOME = "/none"))
    by_variable <- configure(files, env = c(CUDA_HOME = folder, CUDA_PATH = "ROOT/usr/local/cuda"))
    for (run in list(by_argument, by_variable)) {
      expect_identical(charToRaw(run$folder), charToRaw(file.path(folder, "lib")))
    }
    expect_identical(c(by_argument$is_fixed, by_variable$is_fixed), c(1, 0))
  }
  split <- configure("my cuda/lib/libnvrtc.so.13", arguments = c("--with-cuda=ROOT/my", "cuda"))
  expect_identical(split$folder, "ROOT/my cuda/lib")
})

test_that("asking for what is absent fails with what to install", {
  fails <- function(text, ...) expect_says(configure(...), text, status = 1L)
  fails("Install the CUDA Toolkit", driver, arguments = "--with-backend=cuda")
  fails("Install an OpenCL loader", env = c(GPUBASE_BACKEND = "opencl"))
  fails("Install the graphics driver", system = windows, arguments = "--with-backend=opencl")
  fails("--with-cuda is 'ROOT/none'", toolkit, arguments = "--with-cuda=ROOT/none")
  fails("Drop CUDA_HOME, correct it, or install", toolkit, env = c(CUDA_HOME = "ROOT/none"))
  expect_says(configure(arguments = "--with-backend=cpu", env = c(CUDA_HOME = "ROOT/none")), "CPU")
  fails("auto, cuda, opencl or cpu, not 'metal'", arguments = "--with-backend=metal")
  fails("needs a value", arguments = "--with-cuda")
  fails("Install the Rtools", system = windows, compiler = "no-such-compiler")
  fails("xcode-select", system = "Darwin", compiler = "")
  fails("r-base-dev", compiler = "no-such-compiler")
})
