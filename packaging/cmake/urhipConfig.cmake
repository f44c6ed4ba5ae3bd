# find_package(urhip) gives:
#
#   urhip::sycl       the target to link SYCL code with, for icpx's flags and urhip's headers
#   urhip_EXECUTABLE  the urhip command
#   urhip_LAUNCHER    the `urhip run` under which CTest starts the executables that are added after this call

if(TARGET urhip::sycl)
  return()
endif()

set(URHIP_ARCH "" CACHE STRING "AMD architectures to compile for, or spirv. Empty means the GPUs that the tests see.")
option(URHIP_VIRTUAL "Run the tests on urhip's virtual GPU" OFF)
set(URHIP_RUN_OPTIONS "" CACHE STRING "Further options of `urhip run` for the tests, such as --gpus 2")

macro(_urhip_fail reason)
  set(urhip_FOUND FALSE)
  set(urhip_NOT_FOUND_MESSAGE "${reason}")
  return()
endmacro()

if(CMAKE_VERSION VERSION_LESS 3.20)
  _urhip_fail("urhip needs CMake 3.20, the first that knows icpx.")
endif()
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "IntelLLVM")
  _urhip_fail("urhip needs icpx as the C++ compiler: configure a new build folder with -DCMAKE_CXX_COMPILER=icpx.")
endif()

# This file is in an installation's lib/cmake/urhip/, or in a checkout's packaging/cmake/.
find_program(urhip_EXECUTABLE urhip NO_DEFAULT_PATH
  PATHS "${CMAKE_CURRENT_LIST_DIR}/../../../bin" "${CMAKE_CURRENT_LIST_DIR}/../../target/release")
find_path(urhip_INCLUDE_DIR ur/hip_prefetch.h NO_DEFAULT_PATH
  PATHS "${CMAKE_CURRENT_LIST_DIR}/../../../include" "${CMAKE_CURRENT_LIST_DIR}/../../include")
mark_as_advanced(urhip_EXECUTABLE urhip_INCLUDE_DIR)
if(NOT urhip_EXECUTABLE OR NOT urhip_INCLUDE_DIR)
  _urhip_fail("The urhip command or its headers are missing: install urhip again, or build the checkout.")
endif()

function(_urhip_make_launcher)
  list(JOIN URHIP_RUN_OPTIONS " " options)
  separate_arguments(options UNIX_COMMAND "${options}")
  if(NOT URHIP_VIRTUAL)
    set(urhip_LAUNCHER "${urhip_EXECUTABLE}" run ${options} -- PARENT_SCOPE)
    return()
  endif()

  # The virtual GPU becomes the first of the named architectures that it can be.
  if(NOT options MATCHES "--arch")
    string(TOLOWER "${URHIP_ARCH}" names)
    string(REGEX MATCHALL "gfx[0-9a-f]+" names "${names}")
    foreach(name IN LISTS names)
      execute_process(COMMAND "${urhip_EXECUTABLE}" run --virtual --arch ${name} -- true
        RESULT_VARIABLE status ERROR_QUIET)
      if(status EQUAL 0)
        list(APPEND options --arch ${name})
        break()
      endif()
    endforeach()
  endif()
  # With the selector, a test cannot pass on the CPU instead.
  set(urhip_LAUNCHER env "ONEAPI_DEVICE_SELECTOR=hip:*" "${urhip_EXECUTABLE}" run --virtual ${options} -- PARENT_SCOPE)
endfunction()
_urhip_make_launcher()

if(URHIP_ARCH)
  list(JOIN URHIP_ARCH "," _urhip_names)
  set(_urhip_ask "${urhip_EXECUTABLE}" flags "--arch=${_urhip_names}")
else()
  set(_urhip_ask ${urhip_LAUNCHER} "${urhip_EXECUTABLE}" flags)
endif()
execute_process(COMMAND ${_urhip_ask} RESULT_VARIABLE _urhip_status
  OUTPUT_VARIABLE _urhip_flags OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_VARIABLE _urhip_errors)
if(NOT _urhip_status EQUAL 0)
  set(urhip_FOUND FALSE)
  set(urhip_NOT_FOUND_MESSAGE
    "${_urhip_errors}In CMake, -DURHIP_ARCH=LIST names the architectures, and -DURHIP_VIRTUAL=ON chooses the virtual GPU.")
  return()
endif()
if(NOT urhip_FIND_QUIETLY)
  message(STATUS "urhip: ${_urhip_flags}")
  if(_urhip_errors)
    message(STATUS "${_urhip_errors}")
  endif()
endif()

# SHELL: keeps CMake from dropping the words that repeat for each architecture.
add_library(urhip::sycl INTERFACE IMPORTED)
set_target_properties(urhip::sycl PROPERTIES
  INTERFACE_INCLUDE_DIRECTORIES "${urhip_INCLUDE_DIR}"
  INTERFACE_COMPILE_FEATURES cxx_std_17
  INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CXX>:SHELL:${_urhip_flags}>"
  INTERFACE_LINK_OPTIONS "SHELL:${_urhip_flags}")

# Before CMake 3.29, only an emulator can come before a test's command.
if(CMAKE_VERSION VERSION_LESS 3.29)
  list(PREPEND CMAKE_CROSSCOMPILING_EMULATOR ${urhip_LAUNCHER})
else()
  list(PREPEND CMAKE_TEST_LAUNCHER ${urhip_LAUNCHER})
endif()
