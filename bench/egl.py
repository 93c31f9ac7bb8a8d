"""A display with no screen: each frame goes as far as the OpenGL texture. Linux only."""

import ctypes
import os

os.environ["PYOPENGL_PLATFORM"] = "egl"

from OpenGL import EGL, GL
from OpenGL.EGL.EXT.device_enumeration import eglQueryDevicesEXT
from OpenGL.EGL.EXT.platform_base import eglGetPlatformDisplayEXT
from OpenGL.EGL.EXT.platform_device import EGL_PLATFORM_DEVICE_EXT

from phaseloop.drivers.display import Headless
from phaseloop.drivers.texture import Texture
from phaseloop.kernels.backend import load_triton_first


class TextureDisplay(Headless):
    def __init__(self, shape):
        load_triton_first()
        devices, count = (EGL.EGLDeviceEXT * 1)(), EGL.EGLint()
        eglQueryDevicesEXT(1, devices, ctypes.pointer(count))
        display = eglGetPlatformDisplayEXT(EGL_PLATFORM_DEVICE_EXT, devices[0], None)
        EGL.eglInitialize(display, None, None)
        EGL.eglBindAPI(EGL.EGL_OPENGL_API)
        wanted = [
            EGL.EGL_SURFACE_TYPE,
            EGL.EGL_PBUFFER_BIT,
            EGL.EGL_RENDERABLE_TYPE,
            EGL.EGL_OPENGL_BIT,
        ]
        config = EGL.EGLConfig()
        attributes = (EGL.EGLint * 5)(*wanted, EGL.EGL_NONE)
        EGL.eglChooseConfig(display, attributes, ctypes.pointer(config), 1, ctypes.pointer(count))
        context = EGL.eglCreateContext(display, config, EGL.EGL_NO_CONTEXT, None)
        EGL.eglMakeCurrent(display, EGL.EGL_NO_SURFACE, EGL.EGL_NO_SURFACE, context)
        self.name, self.texture = GL.glGetString(GL.GL_RENDERER).decode(), Texture(shape)

    def present(self, frame):
        self.texture.upload(frame)
        GL.glFinish()
