from .opinions import Interval as Interval
from .opinions import OpinionEffect as OpinionEffect
from .opinions import record_opinion as record_opinion
from .published import source_of as source_of
from .settings import LiveSettings as LiveSettings
from .worker import Worker as Worker
from .worker import running as running
