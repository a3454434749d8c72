# Builds the core without R, for the toolchains and sanitizers that R cannot run under here.
# usage: make -f tools/selftest/Makefile BUILD=FOLDER CXX=COMPILER [FLAGS=...] [TARGET]
#        in the project's root, after ./configure
SOURCES := $(wildcard src/*/*.cpp src/*/*/*.cpp src/*/*/*/*.cpp) tools/selftest/selftest.cpp
OBJECTS := $(SOURCES:%.cpp=$(BUILD)/%.o)
INCLUDES := $(shell Rscript -e 'folders <- file.path(find.package(c("Rcpp", "RcppEigen")), "include")' \
	-e 'cat(paste0("-isystem", c(R.home("include"), folders)))')

$(BUILD)/selftest.exe: $(OBJECTS)
	$(CXX) $(FLAGS) -pthread $^ -o $@

$(BUILD)/loops.exe: $(filter $(BUILD)/src/backend/cpu/simd/%,$(OBJECTS)) \
		$(BUILD)/src/runtime/host.o $(BUILD)/tools/selftest/loops.o
	$(CXX) $(FLAGS) -pthread $^ -o $@

$(BUILD)/%.o: %.cpp $(wildcard src/*.h src/*/*.h src/*/*/*.h src/*/*/*/*.h)
	@mkdir -p $(@D)
	$(CXX) -std=c++17 -Wall -Wextra -Werror $(FLAGS) -pthread -Isrc $(INCLUDES) -DR_NO_REMAP= \
		-DUSE_FC_LEN_T -DEIGEN_DONT_PARALLELIZE -c $< -o $@
